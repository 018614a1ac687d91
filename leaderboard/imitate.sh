#!/bin/sh
# Makes the shipped state-only records: leaderboard/imitate.sh OUT. Run it again to resume.
# It needs the `imitation` extra.
set -eu
out=${1:?usage: leaderboard/imitate.sh OUT}
imitate() { stylebench imitate --seeds 3 --out "$out" "$@"; }
pendulum() { imitate --demos-from invertedpendulum-expert-v0 "$@"; }

pendulum --algo all
for change in lambda_h=0.1 lambda_h=10 multi_step=1; do
    pendulum --algo dpo --set "$change"
done
imitate --algo all --demos-from inverteddoublependulum-expert-v0
imitate --algo all --demos-from hopper-expert-v0
imitate --algo all --demos-from walker2d-expert-v0
imitate --algo all --demos-from halfcheetah-expert-v0
imitate --algo all --demos-from ant-expert-v0
imitate --algo all --dataset circle2d-navigate-v0 --criterion radius --label 1
imitate --algo all --dataset halfcheetah-fixed-v0 --criterion torso_height --label crawling
