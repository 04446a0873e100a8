; The art, drawn 8 x 8. The colours of a palette are . # o and +. game.h names the tiles in this order.

.export palettes

; Sets `bits` to one bit plane of eight pixels: the drawing's from `first` on, each `scale` wide.
.macro read_pixels line, first, scale, plane
    bits .set 0
    .repeat 8, pixel
        mark .set .strat(line, first + pixel / scale)
        colour .set (mark = '#') + 2 * (mark = 'o') + 3 * (mark = '+')
        bits .set bits * 2 + ((colour >> plane) & 1)
    .endrepeat
.endmacro

.macro emit_line line, first, scale, plane
    read_pixels line, first, scale, plane
    .res scale, bits
.endmacro

; A tile for each drawing.
.macro glyphs l0, l1, l2, l3, l4, l5, l6, l7
    .repeat (.strlen(l0) + 1) / 9, drawing
        .repeat 2, plane
            emit_lines 9 * drawing, 1, plane, l0, l1, l2, l3
            emit_lines 9 * drawing, 1, plane, l4, l5, l6, l7
        .endrepeat
    .endrepeat
.endmacro

; Four tiles for each drawing, at twice the size: the left half from the top, then the right.
.macro pictures l0, l1, l2, l3, l4, l5, l6, l7
    .repeat (.strlen(l0) + 1) / 9, drawing
        .repeat 2, half
            emit_lines 9 * drawing + 4 * half, 2, 0, l0, l1, l2, l3
            emit_lines 9 * drawing + 4 * half, 2, 1, l0, l1, l2, l3
            emit_lines 9 * drawing + 4 * half, 2, 0, l4, l5, l6, l7
            emit_lines 9 * drawing + 4 * half, 2, 1, l4, l5, l6, l7
        .endrepeat
    .endrepeat
.endmacro

.macro emit_lines first, scale, plane, l0, l1, l2, l3
    emit_line l0, first, scale, plane
    emit_line l1, first, scale, plane
    emit_line l2, first, scale, plane
    emit_line l3, first, scale, plane
.endmacro

.macro skip_to tile
    .res 16 * tile - (* - art)
.endmacro

.linecont +
.segment "ART"
art:
glyphs \
    ".####... ..##.... .####... #####... ##..##.. ######.. .####... ######.. .####... .####...", \
    "##..##.. .###.... ##..##.. ....##.. ##..##.. ##...... ##...... ....##.. ##..##.. ##..##..", \
    "##..##.. ..##.... ....##.. ....##.. ##..##.. #####... #####... ....##.. ##..##.. ##..##..", \
    "##..##.. ..##.... ...##... .####... ######.. ....##.. ##..##.. ...##... .####... .#####..", \
    "##..##.. ..##.... ..##.... ....##.. ....##.. ....##.. ##..##.. ..##.... ##..##.. ....##..", \
    "##..##.. ..##.... .##..... ....##.. ....##.. ....##.. ##..##.. ..##.... ##..##.. ....##..", \
    ".####... ######.. ######.. #####... ....##.. #####... .####... ..##.... .####... .####...", \
    "........ ........ ........ ........ ........ ........ ........ ........ ........ ........"

;    heart    half     empty    key      bomb     rupee    sword    compass  grass    flagstone
glyphs \
    ".oo.oo.. .oo.##.. .##.##.. ........ .....+.. ..+++... ......#. ..###... ######## ########", \
    "ooooooo. oooo..#. #..#..#. +++..... ....+... .++#++.. .....##. .#.o.#.. ######## ########", \
    "ooooooo. oooo..#. #.....#. +.+++++. .####... +++#+++. ....##.. #..o..#. ######## ########", \
    "ooooooo. oooo..#. #.....#. +.+++++. ######.. +++#+++. .+.##... #..o..#. ######## ########", \
    ".ooooo.. .ooo.#.. .#...#.. +++.+.+. ######.. +++#+++. ..+#.... #..#..#. ######## ########", \
    "..ooo... ..oo#... ..#.#... ....+.+. ######.. .++#++.. .+.+.... .#.#.#.. #####o## ########", \
    "...o.... ...o.... ...#.... ........ .####... ..+++... +....... ..###... ######## ########", \
    "........ ........ ........ ........ ........ ........ ........ ........ ######## #######."

glyphs \
    "#####... #####... ######.. .#####.. ######.. .####... .#####.. ######..", \
    "##..##.. ##..##.. ##...... ##...... ..##.... ##..##.. ##...... ..##....", \
    "##..##.. ##..##.. ##...... ##...... ..##.... ##..##.. ##...... ..##....", \
    "#####... #####... #####... .####... ..##.... ######.. ##...... ..##....", \
    "##...... ##.##... ##...... ....##.. ..##.... ##..##.. ##...... ..##....", \
    "##...... ##..##.. ##...... ....##.. ..##.... ##..##.. ##...... ..##....", \
    "##...... ##..##.. ######.. #####... ..##.... ##..##.. .#####.. ######..", \
    "........ ........ ........ ........ ........ ........ ........ ........"

skip_to $28
;    hero: south, north, east   sword: north, east bomb    puff     pellet   fireball
pictures \
    "..####.. ..####.. ..####.. ...oo... ........ .....oo. .o..o.o. ........ ...##...", \
    ".######. .######. .######. ...oo... ........ ....o... ..oooo.. ........ .######.", \
    ".o+oo+o. .######. .##oo+o. ...oo... ..#..... ..####.. ooo..oo. ...++... .##oo##.", \
    ".oooooo. .o####o. .#ooooo. ...oo... ###ooooo .#o####. .o....oo ..+oo+.. ##oooo##", \
    "######oo o######o ..####.o ...oo... ###ooooo .######. oo....o. ..+oo+.. ##oooo##", \
    "o#####oo o######o ..#oo#.o ..####.. ..#..... .######. .oo..ooo ...++... .##oo##.", \
    ".######. .######. ..####.. ...##... ........ .######. ..oooo.. ........ .######.", \
    ".##..##. .##..##. .##..##. ...##... ........ ..####.. .o.o..o. ........ ...##..."

;    spitter  ghost    blob     bat      boss: top left, bottom left
pictures \
    ".#....#. ..oooo.. ........ ........ .o...... ####++++", \
    ".######. .oooooo. ...##... #......# .oo..... ###+o+o+", \
    "#o+##+o# o+#oo#+o ..####.. ##.##.## ..oo#### ###+++++", \
    "######## o++oo++o .######. ######## ..###### .###o+o+", \
    "###++### oooooooo #o+##+o# ##o##o## .##ooo## .#######", \
    "###++### ooo++ooo ######## #.####.# .##o++## ..######", \
    ".######. oooooooo ######## ...##... ###o++## .###..##", \
    "##.##.## o.o..o.o .######. ........ ######## ooo...oo"

;    heart    rupee    key      compass  container Triforce
pictures \
    "........ ...++... ..###... ..####.. .oo..oo. ...##...", \
    "........ ..+##+.. ..#.#... .#oo+o#. o##oo##o ...##...", \
    ".##.##.. .+#o##+. ..###... #ooo+oo# o######o ..####..", \
    ".#####.. .+#o##+. ...#.... #oo++oo# o######o ..#oo#..", \
    ".#####.. .+#o##+. ...#.... #oo##oo# o######o .##oo##.", \
    "..###... .+####+. ...##... #oo#ooo# .o####o. .#oooo#.", \
    "...#.... ..+##+.. ...#.... .#o#oo#. ..o##o.. ########", \
    "........ ...++... ...##... ..####.. ...oo... ########"

skip_to $B0 ; up to $CB, every tile counts as solid both outdoors and in a dungeon
;    tree     rock     wall     pillar   locked   shutter
pictures \
    "##oooo## +++.++++ ooo.oooo .oooooo. ++++++++ +.+..+.+", \
    "#oooooo# ++++.+++ ooo.oooo oo####oo +++..+++ ++++++++", \
    "ooo.oooo +++++.++ ooo.oooo o#oooo#o ++....++ +.+..+.+", \
    "oooooo.o .++++..+ ........ o#oooo#o ++....++ +.+..+.+", \
    "o.oooooo +...++++ ooooooo. o#oooo#o +++..+++ +.+..+.+", \
    "#oooo.o# ++.+++++ ooooooo. o#oooo#o +++..+++ +.+..+.+", \
    "###++### ++.++++. ooooooo. oo####oo +++..+++ ++++++++", \
    "##++++## +++.+++. ........ .oooooo. ++++++++ +.+..+.+"

.rodata
palettes:
    .byte $0F, $30, $16, $28    ; the status bar
    .res 8, $0F
    .byte $0F, $11, $30, $0F    ; sprites: blue
    .byte $0F, $16, $30, $0F    ; red
    .byte $0F, $28, $30, $07    ; gold
    .byte $0F, $24, $30, $0F    ; pink
    .byte $0F, $29, $0A, $17    ; scenery: outdoors
    .byte $0F, $08, $00, $17    ; the cave
    .byte $0F, $03, $10, $28    ; the dungeon
