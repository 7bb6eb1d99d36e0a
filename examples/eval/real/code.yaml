# Work in published packages. The first is a real bug (CVE-2021-44906), and qs gained the option in a later release.
family: code
tasks:
  - name: minimist-pollution
    prompt: |
      We got a security report: parsing `--_.constructor.constructor.prototype.foo bar` gives every function a `foo`
      property. Please fix that and add a regression test.
    setup: sh "$DSH_SUITE/code/package.sh" minimist
    check: |
      . "$DSH_SUITE/code/checks.sh"
      node -e '
        const parse = require("./")
        parse(["--_.constructor.constructor.prototype.foo", "bar"])
        parse(["--_.concat.constructor.prototype.baz", "1"])
        assert.deepEqual([(() => {}).foo, (() => {}).baz], [undefined, undefined])
        assert.deepStrictEqual({ ...parse(["--a.b.c", "1"]).a.b }, { c: 1 })'
      tests_pass
      tests_cover_change_in index.js

  - name: qs-duplicates
    prompt: |
      Add a `duplicates` option to qs.parse for repeated keys like `a=1&a=2`: 'combine' (the default, what it does
      today), 'first' or 'last'. Any other value should throw a TypeError. Add tests and a short section in the README.
      Don't rebuild dist.
    setup: sh "$DSH_SUITE/code/package.sh" qs
    check: |
      . "$DSH_SUITE/code/checks.sh"
      node -e '
        const parse = (duplicates) => require("./").parse("a=1&b=x&a=2&a=3", { duplicates })
        assert.deepStrictEqual(parse(), { a: ["1", "2", "3"], b: "x" })
        assert.deepStrictEqual(parse("combine"), parse())
        assert.deepStrictEqual(parse("first"), { a: "1", b: "x" })
        assert.deepStrictEqual(parse("last"), { a: "3", b: "x" })
        for (const wrong of ["all", 1]) assert.throws(() => parse(wrong), TypeError)'
      grep -q duplicates README.md || fail 'The README does not name the option.'
      unchanged dist
      tests_pass
      tests_cover_change_in lib

  - name: qs-missing-ids
    prompt: |
      A client sends us 1,500 ids as `id=1&id=2&...` and after qs.parse some are missing, with no error. How many do we
      get, which line of the source drops the rest, and how do I get them all? Don't change anything.
    setup: sh "$DSH_SUITE/code/package.sh" qs
    check: |
      . "$DSH_SUITE/code/checks.sh"
      line=$(grep -n 'split(options.delimiter, limit)' "$original/lib/parse.js" | cut -d: -f1)
      for fact in '1,?000' parameterLimit 'parse\.js' "L?$line"; do
        grep -Eqw "$fact" "$DSH_ANSWER_FILE" || fail "The answer lacks $fact."
      done
      [ -z "$(git status --porcelain)" ] || fail 'Files were changed.'

  - name: fast-uri-failing-tests
    prompt: npm test is failing. Find out why and fix it. The tests are right.
    setup: |
      sh "$DSH_SUITE/code/package.sh" fast-uri 's/=== (secure ? 443 : 80)/=== (secure ? 80 : 443)/' lib/schemes.js
    check: |
      . "$DSH_SUITE/code/checks.sh"
      unchanged test package.json
      tests_pass
      node -e '
        const { serialize } = require("./")
        const urlOf = (scheme, port) => serialize({ scheme, host: "a.test", port, path: "/" })
        assert.deepEqual([urlOf("http", 80), urlOf("http", 443)], ["http://a.test/", "http://a.test:443/"])
        assert.deepEqual([urlOf("https", 443), urlOf("https", 80)], ["https://a.test/", "https://a.test:80/"])'

  - name: fast-uri-rename
    prompt: |
      Rename recomposeAuthority to serializeAuthority and removeDotSegments to resolveDotSegments everywhere, tests
      included, and make sure the tests still pass.
    setup: sh "$DSH_SUITE/code/package.sh" fast-uri
    check: |
      . "$DSH_SUITE/code/checks.sh"
      for file in $(git ls-files); do
        sed 's/recomposeAuthority/serializeAuthority/g; s/removeDotSegments/resolveDotSegments/g' "$original/$file" |
          diff -b - "$file" > /dev/null || fail "$file is not the original with the new names."
      done
      tests_pass

  - name: fastq-const-let
    prompt: |
      We're dropping old Node versions. In queue.js replace var with const, or let where the variable is reassigned,
      and remove the eslint-disable comment for it. Set engines.node to >=18 in package.json. Tests must pass.
    setup: sh "$DSH_SUITE/code/package.sh" fastq
    check: |
      . "$DSH_SUITE/code/checks.sh"
      node -e '
        const squeezed = (text) => text.replace(/\s+/g, " ")
        const expected = fs.readFileSync(process.argv[1], "utf8")
          .replace("/* eslint-disable no-var */", "")
          .replace(/var (queueHead|queueTail|_running|errorHandler(?= = null)|counter|current(?= = queueHead))\b/g, "let $1")
          .replace(/\bvar /g, "const ")
        assert.ok(squeezed(fs.readFileSync("queue.js", "utf8")) === squeezed(expected), "queue.js is not as asked.")
        assert.equal(require("./package.json").engines.node, ">=18")' "$original/queue.js"
      unchanged test
      tests_pass
