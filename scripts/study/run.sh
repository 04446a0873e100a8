#!/usr/bin/env bash
# Trains the study into runs/study, and goes on where it stopped. It needs the real game.
set -euo pipefail
here=$(dirname "$0")
train() { triforce train --seeds 5 --steps 800000 --out runs/study "$@"; }
unguided() { train --guidance rewards "$@"; }
routeless() { train --scenario overworld --guidance none --scheme sparse "$@"; }

unguided --scheme tuned --scheme flat --scheme scaled --scheme pbrs --scheme hybrid
unguided --scheme "$here/unrepaired.toml" --scheme "$here/unshaped.toml"
unguided --scheme "$here/unshaped.toml" --set shaping-potential=0.05 --sweep shaping-potential.over=objective,route
unguided --scheme tuned --set damage.rule=strip
unguided --scheme tuned --set penalty-wall-collision=-0.25
unguided --scheme tuned --set penalty-attack-miss=-0.06 --set penalty-attack-no-enemies=-0.1

win=explored/study.parquet
[ -e $win ] || triforce explore --scenario overworld --guidance none --seed 0 --steps 1000000 --workers 1 --out $win
routeless
routeless --set rnd=1
routeless --starts $win

later() {
    triforce train --seeds 3 --steps 500000 --out runs/study \
        --set attention=64 --set 'hidden=[256,256]' --set optimiser=muon --set learning_rate=0.003 \
        --set minibatch=1024 --set epochs=1 --set lambda=0.9 \
        --set curriculum=0.8 --set practice=2 --set entropy=0.015 --set advice=0.1 "$@"
}
for dungeon in dungeon6 dungeon8; do
    later --scenario $dungeon --scheme flat --scheme scaled --scheme tuned --scheme "$here/unrepaired.toml"
done
later --scenario dungeon8 --scheme tuned \
    --set penalty-lost-health=-0.75 --set penalty-lost-health.per=step --set penalty-lost-health.urgency=0
