#!/usr/bin/env bash
# The figures of docs/models.md, from the commands that a user runs, on the public test splits.
#   bash benchmarks/accuracy.sh DATA
set -euo pipefail
data=$1
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT

# run COMMAND LABELS [OPTION...]: the command's JSON lines for the images of a label file.
run() {
    python -c 'import json, pathlib, sys
labels = pathlib.Path(sys.argv[1])
for image in json.loads(labels.read_bytes())["images"]:
    print(labels.parent / image["file_name"], end="\0")' "$data/$2" |
        xargs -0 cariesight "$1" --json "${@:3}" >"$scratch/lines.jsonl"
    echo "== $1 $2"
    grep -oE '"status": "\w+", "kind": "\w+"|"problem": ("\w+"|null)' "$scratch/lines.jsonl" | sort | uniq -c
}

score() { cariesight evaluate "$data/$1" "$scratch/lines.jsonl" "${@:2}"; }

run detect panoramic-caries/test.json --threshold 0.05
score panoramic-caries/test.json --threshold panoramic-caries
score panoramic-caries/test.json --threshold panoramic-caries --iou 0.5
run detect panoramic-external/test.json --threshold 0.05
score panoramic-external/test.json --threshold panoramic-caries --protocol centre
run detect panoramic-teeth/test.json
run detect bitewing-crowns/test.json
cariesight detect "$data/bitewing-samples/images" --json | grep -o '"kind": "[a-z]*"'

run gate photo-mouths/test.json
score photo-mouths/test.json --protocol gate
run gate photo-caries/test.json
run detect photo-caries/test.json --threshold 0.05
score photo-caries/test.json --threshold photo-caries --classes tooth=drop
score photo-caries/test.json --threshold photo-caries --protocol tooth
