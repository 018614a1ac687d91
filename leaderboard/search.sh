#!/bin/sh
# The search for the settings of cflow, cfql and cdt: leaderboard/search.sh OUT. Run it again to resume.
# Every point names all of its method's searched settings, so that it stays the same run whichever one `fast` takes.
set -eu
out=${1:?usage: leaderboard/search.sh OUT}
search() { stylebench evaluate --first-seed 100 --out "$out" "$@"; }
circle2d() { search --dataset circle2d-navigate-v0 --criterion position --criterion curvature_noise "$@"; }
halfcheetah() {
    search --dataset halfcheetah-fixed-v0 --criterion torso_height "$@"
    search --dataset halfcheetah-vary-v0 --criterion angle "$@"
}
halfcheetah_hard() { search --dataset halfcheetah-fixed-v0 --criterion speed --criterion frontfoot_height "$@"; }

circle2d --algo cfql --set policy_steps=25000 --sweep closeness=1,10,100
search --dataset circle2d-navigate-v0 --algo cfql --set policy_steps=20000 --sweep closeness=10,100,300
halfcheetah --algo cfql --set policy_steps=25000 --sweep closeness=1,3,10
search --dataset halfcheetah-fixed-v0 --criterion torso_height --algo cfql --set policy_steps=25000 --set closeness=100
halfcheetah --algo cfql --set policy_steps=45000 --sweep closeness=0.3,1,3,10,30,100
halfcheetah_hard --algo cfql --set policy_steps=45000 --sweep closeness=0.3,1,3,10,30,100

cdt() { "$1" --algo cdt --set policy_steps="$2" --set lookahead="$3" --set prompt_quantile="$4" --set past_actions="$5"; }
cdt circle2d 40000 50 0.9 false
cdt circle2d 40000 50 0.9 true
cdt circle2d 40000 300 0.9 false
cdt circle2d 40000 300 1 false
cdt halfcheetah 40000 50 0.9 false
cdt halfcheetah 40000 200 0.9 false
cdt halfcheetah 90000 50 0.9 false
search --dataset circle2d-navigate-v0 --criterion radius --algo cdt \
    --set policy_steps=40000 --sweep lookahead=50,300 --set prompt_quantile=0.9 --sweep past_actions=false,true
circle2d --criterion radius --algo cdt \
    --set policy_steps=40000 --set lookahead=300 --sweep prompt_quantile=0.25,0.5 --set past_actions=false
halfcheetah_hard --algo cdt \
    --set policy_steps=90000 --set lookahead=50 --set prompt_quantile=0.9 --set past_actions=false --sweep learning_rate=1e-3,3e-3

circle2d --algo cflow --set hidden=256,256 --set flow_steps=90000 --set learning_rate=3e-3
circle2d --algo cflow --set hidden=128,128 --set flow_steps=220000 --sweep learning_rate=1e-3,3e-3
halfcheetah --algo cflow --set hidden=256,256 --sweep flow_steps=90000,160000 --set learning_rate=3e-3
halfcheetah --algo cflow --set hidden=256,256 --set flow_steps=160000 --sweep learning_rate=3e-4,1e-3
