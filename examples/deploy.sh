#!/bin/sh
# A sample deploy that asks first. With HUB_URL and HUB_TOKEN set: sh examples/deploy.sh COMMIT
set -eu
commit=$1

region=$(hold ask "Where does $commit go?" --choice eu --choice us --key "region-$commit")
hold run --key "deploy-$commit" --fact "commit=$commit" -- echo "Deploying $commit to $region"
hold notify "$commit is live in $region"
