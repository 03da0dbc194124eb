#!/usr/bin/env bash
# Lists the tests that exist only under the build tag cuda: a line for each package, with its folder and their names.
set -euo pipefail
cd "$(dirname "$0")/../.."

# shellcheck disable=SC2016 # the dollars are awk's
grep -rlx --include='*_test.go' '//go:build cuda' -- * | sort | xargs awk -F '[ (]' '
	/^func Test/ && $2 != "TestMain" {
		folder = FILENAME
		sub("/[^/]*$", "", folder)
		tests[folder] = tests[folder] " " $2
	}
	END { for (folder in tests) print folder tests[folder] }' | sort
