; Everything that touches the hardware, and the few routines that run too often for C.

.import _play_frame, __ART_LOAD__, __ART_SIZE__
.import _xs, _ys, _tiles, _random_state, _sprites, _status_row, _block_queue, palettes
.importzp sp, ptr1, ptr2, tmp1, tmp2
.export _slot, _style, _pad, _queued, _status_changed
.export _draw_map, _set_palette, _show, _hide, _gap_to, _roll

PPU_CONTROL = $2000
PPU_MASK    = $2001
PPU_STATUS  = $2002
PPU_SCROLL  = $2005
PPU_ADDRESS = $2006
PPU_DATA    = $2007
SPRITE_DMA  = $4014
JOYPAD      = $4016

ACROSS      = %10100000         ; NMI on, 8x16 sprites, video writes run along a row
DOWN        = %10100100         ; the same, but down a column
C_STACK     = $0180
BLACK       = $24
FIRST_SOLID = $B0

.macro aim_video address
    lda #>(address)
    sta PPU_ADDRESS
    lda #<(address)
    sta PPU_ADDRESS
.endmacro

.macro point pointer, address
    lda #<(address)
    sta pointer
    lda #>(address)
    sta pointer+1
.endmacro

.macro set_mapper register, value
    lda #value
    .repeat 5
        sta register
        lsr
    .endrepeat
.endmacro

; Solid blocks are four tiles in a row; ground repeats one.
.macro next_tile
    cmp #FIRST_SOLID
    adc #0
.endmacro

.segment "HEADER"
    .byte "NES", $1A, 2, 0, $12 ; 32 KB of program, character RAM, MMC1 with cartridge RAM

.segment "VECTORS"
    .addr nmi, reset, reset

.bss
_slot:           .res 1
_style:          .res 1
_pad:            .res 1
_queued:         .res 1
_status_changed: .res 1

.code
reset:
    sei
    ldx #$FF
    txs
    stx $8000                   ; resets the mapper
    stx $4017                   ; no interrupts from the sound chip
    inx
    stx PPU_CONTROL
    stx PPU_MASK
    set_mapper $8000, %01110
    set_mapper $E000, 0
    bit PPU_STATUS
    .repeat 2                   ; the video chip needs two frames to warm up
:       bit PPU_STATUS
        bpl :-
    .endrepeat

    txa
:   .repeat 8, page
        sta page * $100, x
    .endrepeat
    inx
    bne :-
    point ptr1, $6000
    ldx #$20
    lda #0
    tay
:   sta (ptr1), y
    iny
    bne :-
    inc ptr1+1
    dex
    bne :-

    aim_video $0000
    point ptr1, __ART_LOAD__
    ldx #>(__ART_SIZE__ + $FF)
:   lda (ptr1), y
    sta PPU_DATA
    iny
    bne :-
    inc ptr1+1
    dex
    bne :-

    aim_video $2000
    lda #BLACK
    ldx #240
:   .repeat 4
        sta PPU_DATA
    .endrepeat
    dex
    bne :-
:   lda #0                      ; attributes: the status bar has the second palette
    cpx #16
    bcs :+
    lda #%01010101
:   sta PPU_DATA
    inx
    cpx #64
    bne :--

    lda #0
    jsr _set_palette
    jsr hide_all
    point sp, C_STACK
    bit PPU_STATUS
    lda #ACROSS
    sta PPU_CONTROL
idle:
    jmp idle

; The whole game runs here, once a frame. It only ever interrupts `idle`, so it saves no registers.
nmi:
    lda #>_sprites
    sta SPRITE_DMA
    lda _status_changed
    ora _queued
    beq :+
    jsr flush_video
:   sta PPU_SCROLL
    sta PPU_SCROLL
    lda #ACROSS
    sta PPU_CONTROL
    lda #%00011110
    sta PPU_MASK

    ldx #1
    stx JOYPAD
    dex
    stx JOYPAD
    .repeat 8
        lda JOYPAD
        lsr
        rol _pad
    .endrepeat
    jsr _play_frame
    rti

; Copies the status row and the queued blocks (address, first tile) to the screen. Leaves A zero.
flush_video:
    aim_video $2000 + 5 * 32
    ldx #0
:   lda _status_row, x
    sta PPU_DATA
    inx
    cpx #32
    bne :-
    lda #DOWN
    sta PPU_CONTROL
    ldx #0
@block:
    cpx _queued
    beq @done
    lda _block_queue+2, x
    .repeat 2
        ldy _block_queue+1, x
        sty PPU_ADDRESS
        ldy _block_queue, x
        sty PPU_ADDRESS
        .repeat 2
            sta PPU_DATA
            next_tile
        .endrepeat
        inc _block_queue, x
    .endrepeat
    inx
    inx
    inx
    bne @block
@done:
    lda #0
    sta _queued
    sta _status_changed
    rts

; void set_palette(u8 scenery). Blanks the screen until the next frame.
_set_palette:
    asl
    asl
    tax
    lda #0
    sta PPU_MASK
    aim_video $3F00
    .repeat 4, colour
        lda palettes + 28 + colour, x
        sta PPU_DATA
    .endrepeat
    ldx #0
:   lda palettes, x
    sta PPU_DATA
    inx
    cpx #28
    bne :-
    rts

; void draw_map(const char *blocks). Expands 16 x 11 blocks into the tile map and onto the blanked screen.
_draw_map:
    sta ptr1
    stx ptr1+1
    point ptr2, _tiles
    lda #DOWN
    sta PPU_CONTROL
    ldx #0                      ; the column of tiles
@column:
    lda #$21
    sta PPU_ADDRESS
    stx PPU_ADDRESS
    txa
    and #1
    asl
    sta tmp2                    ; a solid block's right half starts two tiles on
    txa
    lsr
    sta tmp1
    .repeat 11, row
        ldy tmp1
        lda (ptr1), y
        cmp #FIRST_SOLID
        bcc :+
        ora tmp2
:       ldy #2 * row
        sta (ptr2), y
        sta PPU_DATA
        adc #0
        iny
        sta (ptr2), y
        sta PPU_DATA
        lda tmp1
        adc #16
        sta tmp1
    .endrepeat
    lda ptr2
    adc #22
    sta ptr2
    bcc :+
    inc ptr2+1
:   inx
    cpx #32
    beq hide_all
    jmp @column

hide_all:
    lda #$FF
    ldx #0
:   sta _sprites, x
    .repeat 4
        inx
    .endrepeat
    bne :-
    rts

; void show(u8 picture). Draws `slot` in `style`, as two sprites that stay until it is drawn again or hidden.
_show:
    ldy _slot
    ldx first_sprite, y
    bit _style
    bvc :+
    ora #2                      ; mirrored: the halves swap
:   sta _sprites+1, x
    eor #2
    sta _sprites+5, x
    lda _style
    sta _sprites+2, x
    sta _sprites+6, x
    lda _ys, y
    clc
    adc #2
    sta _sprites, x
    sta _sprites+4, x
    lda _xs, y
    sta _sprites+3, x
    adc #8
    sta _sprites+7, x
    rts

; void hide(void)
_hide:
    ldy _slot
    ldx first_sprite, y
    lda #$FF
    sta _sprites, x
    sta _sprites+4, x
    rts

; u8 gap_to(u8 other). The distance from `slot` to another slot, along the axis where it is larger.
_gap_to:
    tax
    ldy _slot
    .repeat 2, axis
        sec
        lda _xs + axis * (_ys - _xs), y
        sbc _xs + axis * (_ys - _xs), x
        bcs :+
        eor #$FF
        adc #1
:       .if axis = 0
            sta tmp1
        .endif
    .endrepeat
    cmp tmp1
    bcs :+
    lda tmp1
:   ldx #0
    rts

; u8 roll(void). A counter stirred through three more bytes, so no seed locks it.
_roll:
    inc _random_state
    lda _random_state
    eor _random_state+1
    eor _random_state+3
    sta _random_state+1
    clc
    adc _random_state+2
    sta _random_state+2
    ror
    adc _random_state+3
    eor _random_state+1
    sta _random_state+3
    ldx #0
    rts

.rodata
first_sprite:
    .repeat 20, slot
        .byte 8 * slot
    .endrepeat
