; Where the game keeps its state: at the addresses that replay/zelda/addresses.py reads.

.macro place name, address
    .export .ident(.concat("_", .string(name))): absolute = address
.endmacro

place level,         $10
place running,       $11
place mode,          $12
place frame_count,   $15
place random_state,  $18
place room,          $EB
place open_doors,    $EE
place grid_offset,   $394
place wares,         $422
place return_room,   $526
place shield_sound,  $605

; An entry for each object slot.
place timer,         $28
place xs,            $70
place ys,            $84
place facing,        $98
place state,         $AC
place type,          $34F
place drop_life,     $3A8
place phase,         $405
place hit_points,    $485
place invincible,    $4F0

place prize,         $AB
place knockback,     $C0
place knockback_left, $D3

place selected_item, $656
place sword,         $657
place bombs,         $658
place ring,          $662
place magic_key,     $664
place compass,       $667
place rupees,        $66D
place keys,          $66E
place hearts,        $66F
place partial_heart, $670
place triforce,      $671
place magic_shield,  $676
place bomb_limit,    $67C

; An entry for each room.
place overworld_flags,   $67F
place dungeon_flags,     $6FF
place north_south_doors, $687E
place west_east_doors,   $68FE

place tiles,         $6530
place entrance,      $6BAD

; The picture. Traces leave this range out.
place sprites,       $200
place status_row,    $300
place block_queue,   $320

; cc65's registers, in the gaps of the zero page.
.exportzp sp = $00, sreg = $02, ptr1 = $04, ptr2 = $06, ptr3 = $08, ptr4 = $0A
.exportzp tmp1 = $0C, tmp2 = $0D, tmp3 = $0E, tmp4 = $0F, regsave = $F0, regbank = $F4
