#!/usr/bin/env bash
# Train the bundled models from the public data sets (docs/models.md). Run it again to resume.
#   bash scripts/train_bundled.sh DATA RUNS [locator] [panoramic-teeth] [panoramic-caries] [photo-caries]
set -euo pipefail
data=$1 runs=$2
scripts=$(dirname "$0")
traced=(--set anatomy=tooth --set validations=1)

locator() {
    python "$scripts/locator_labels.py" "$data" "$runs/teacher-labels"
    cariesight train locator --data "$runs/teacher-labels" --out "$runs/teacher" --set steps=2000
    python "$scripts/locator_labels.py" "$data" "$runs/locator-labels" --teacher "$runs/teacher"
    cariesight train locator --data "$runs/locator-labels" --out "$runs/locator" --set name=locator
}

panoramic-teeth() {
    python "$scripts/teeth_labels.py" "$data" "$runs/teacher-labels"
    cariesight train panoramic-teeth --data "$runs/teacher-labels" --out "$runs/teeth-teacher"
    python "$scripts/teeth_labels.py" "$data" "$runs/teeth-labels" --teacher "$runs/teeth-teacher"
    cariesight train panoramic-teeth --data "$runs/teeth-labels" --out "$runs/panoramic-teeth" \
        --set name=panoramic-teeth --set start_from="$runs/teeth-teacher" \
        --set steps=4500 --set learning_rate=0.001
}

# Four teachers that err in different ways, and a pupil that learns their mean.
panoramic-caries() {
    local labels=$runs/caries-labels
    [ -e "$labels/made.json" ] || python "$scripts/caries_labels.py" "$data" "$labels"
    learn() {
        cariesight train panoramic-caries --out "$runs/$1" --data "$labels/$2.json" --val "$labels/val.json" "${@:3}"
    }
    learn plain real --classes tooth=drop
    learn traced real "${traced[@]}" --set steps=5000 --set seed=1
    learn made made "${traced[@]}" --set steps=4500 --set seed=2
    learn tuned real "${traced[@]}" --set steps=1800 --set seed=3 --set start_from="$runs/made" --set learning_rate=0.0005
    learn panoramic-caries made "${traced[@]}" --set steps=6000 --set seed=4 --set start_from="$runs/tuned" \
        --set teachers="['$runs/plain', '$runs/traced', '$runs/made', '$runs/tuned']" \
        --set name=panoramic-caries --set version=2 --test "$data/panoramic-caries/test.json"
}

photo-caries() {
    # Two training photos are copies of test photos, and `split` leaves them out.
    cariesight split "$data/photo-caries/train.json" --out "$runs/photo-labels" \
        --consensus "$data/photo-caries/test.json" --val 0.12 --test 0
    learn() { cariesight train photo-caries --out "$runs/$1" --data "$runs/photo-labels" "${@:2}"; }
    learn photo-plain --classes tooth=drop
    learn photo-caries "${traced[@]}" --set steps=2500 --set seed=1 --set start_from="$runs/photo-plain" \
        --set name=photo-caries --set version=2 --test "$data/photo-caries/test.json" \
        --credit "DentalAI by Pawan Valluri, CC BY 4.0"
}

for model in "${@:3}"; do
    "$model"
    bundled=$scripts/../src/cariesight/runtime/bundled/$model
    mkdir -p "$bundled"
    rm -f "$bundled"/*.onnx
    cp "$runs/$model"/{card.json,*.onnx} "$bundled"
done
