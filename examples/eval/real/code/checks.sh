# What the checks of the code tasks share. Each function ends the check if its claim is false.
original="$DSH_STATE/original"
fail() { echo "$1" >&2; exit 1; }
run_tests() { node node_modules/tape/bin/tape test/*.js > "$DSH_STATE/tests.log" 2>&1; }
tests_pass() { run_tests || fail "The tests fail: $(grep '^not ok' "$DSH_STATE/tests.log" | head -3)"; }
unchanged() { for path; do diff -rq "$original/$path" "$path" || fail "$path was changed."; done; }

# With the given source put back as it was, the new tests must fail. With the tests put back, the new source must pass.
tests_cover_change_in() {
  cp -R "$1" "$DSH_STATE/changed"
  rm -r "$1" && cp -R "$original/$1" "$1"
  if run_tests; then fail 'No test fails without the change.'; fi
  rm -r "$1" test && cp -R "$DSH_STATE/changed" "$1" && cp -R "$original/test" test
  tests_pass
}
