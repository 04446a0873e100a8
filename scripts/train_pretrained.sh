#!/usr/bin/env bash
# Trains the bundled policy from nothing into runs/quest, and goes on where it stopped. It needs the real game.
set -euo pipefail
run=runs/quest
if [ -e $run/settings.json ]; then exec triforce train --resume $run "$@"; fi
exec triforce train --out $run --scenario first-quest --scheme quest --steps 56000000 \
    --also first-triforce,dungeon1,dungeon2,dungeon3,dungeon4,dungeon5,dungeon6,dungeon7,dungeon8,dungeon9 \
    --set attention=64 --set 'hidden=[256,256]' --set optimiser=muon --set learning_rate=0.003 \
    --set consoles=32 --set turns=7 --set minibatch=2048 --set epochs=1 --set lambda=0.9 \
    --set curriculum=0.8 --set practice=2 --set entropy=0.015 --set advice=0.1 "$@"
