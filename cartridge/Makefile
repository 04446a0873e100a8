# Builds the practice cartridge with cc65 2.19 (`apt install cc65`). The same source gives the same bytes.
ROM ?= ../data/practice.nes
BUILD ?= ../build/cartridge

SOURCES := $(sort $(wildcard *.c *.s))
OBJECTS := $(SOURCES:%=$(BUILD)/%.o)

$(ROM): $(OBJECTS) layout.cfg
	ld65 --config layout.cfg -o $@ $(OBJECTS) none.lib

$(BUILD)/%.c.o: %.c game.h | $(BUILD)
	cc65 -Oirs --codesize 500 --static-locals -o $(@:.o=.s) $<
	ca65 -o $@ $(@:.o=.s)

$(BUILD)/%.s.o: %.s | $(BUILD)
	ca65 -o $@ $<

$(BUILD):
	mkdir -p $@
