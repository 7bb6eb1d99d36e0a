# Changes across files. docs/eval.md gives the rules that the scripted solutions follow.
workspace: shop
tasks:
  - name: rename-function
    prompt: Rename calcTotal to cartTotal everywhere, docs included. Make sure that the library still loads.
    check: |
      cp -R "$DSH_ORIGINAL" ../expected
      find ../expected -type f -exec perl -pi -e 's/calcTotal/cartTotal/g' {} +
      diff -r ../expected .
    scripted:
      code:
        - code: |
            const { matches } = await tools.grep({ pattern: '\\bcalcTotal\\b' })
            const paths = [...new Set(matches.map((m) => m.path))]
            for (const file_path of paths) {
              const { content } = await tools.read({ file_path })
              await tools.write({ file_path, content: content.replace(/\bcalcTotal\b/g, 'cartTotal') })
            }
            return { paths, load: await tools.bash({ command: `node -p 'typeof require("./src").cartTotal'` }) }
        - &renamed
          saw: [src/cart.js, function]
          answer: Renamed it in the source, the check script and three docs. The library loads.
      standard:
        - calls:
            - bash:
                command: |
                  files=$(grep -rlw calcTotal .); echo "$files"
                  perl -pi -e 's/\bcalcTotal\b/cartTotal/g' $files && node -p 'typeof require("./src").cartTotal'
        - *renamed

  - name: release
    prompt: >-
      Prepare release 1.5.0, dated 2024-04-02. Update the current version wherever it is stated, leave records of the
      past alone, and add a changelog entry in the usual form with the one item "Added: gift cards".
    check: |
      node -e 'assert.equal(require("./package.json").version, "1.5.0"); assert.equal(require("./src").VERSION, "1.5.0")'
      grep -F 'Current version: 1.5.0' README.md
      test "$(sed -n 3,7p CHANGELOG.md | tr '\n' '|')" = '## 1.5.0 - 2024-04-02||- Added: gift cards||## 1.4.2 - 2024-02-20|'
      diff -r "$DSH_ORIGINAL/logs" logs
    scripted:
      code:
        - code: |
            const { version } = JSON.parse((await tools.read({ file_path: 'package.json' })).content)
            const { matches } = await tools.grep({ pattern: version, literal: true })
            for (const m of matches) console.log(`${m.path}:${m.line}:${m.text}`)
            console.log((await tools.read({ file_path: 'CHANGELOG.md' })).content)
        - saw: &versions ["README.md:3", "src/index.js:7", "## 1.4.2 - 2024-02-20"]
          code: |
            for (const file_path of ['package.json', 'README.md', 'src/index.js'])
              await tools.edit({ file_path, old_string: '1.4.2', new_string: '1.5.0' })
            await tools.edit({ file_path: 'CHANGELOG.md', old_string: '## 1.4.2', new_string: '## 1.5.0 - 2024-04-02\n\n- Added: gift cards\n\n## 1.4.2' })
        - &released
          answer: The version is 1.5.0 in package.json, README.md and src/index.js, and the changelog has its entry.
      standard:
        - calls:
            - bash: { command: 'grep -rnF "$(node -p ''require("./package.json").version'')" .' }
            - read: { file_path: CHANGELOG.md }
        - saw: *versions
          calls:
            - bash: { command: 'perl -pi -e ''s/1\.4\.2/1.5.0/'' package.json README.md src/index.js' }
            - edit:
                {
                  file_path: CHANGELOG.md,
                  old_string: "## 1.4.2",
                  new_string: "## 1.5.0 - 2024-04-02\n\n- Added: gift cards\n\n## 1.4.2",
                }
        - *released

  - name: remove-debug-output
    prompt: Remove the debug printing from the library in src. Scripts keep their output.
    check: |
      cp -R "$DSH_ORIGINAL" ../expected
      perl -ni -e 'print unless /DEBUG/' ../expected/src/*.js
      diff -r ../expected .
    scripted:
      code:
        - code: |
            const { matches } = await tools.grep({ pattern: 'console\\.|debug', path: 'src', ignore_case: true })
            return matches.map((m) => `${m.path}:${m.line}:${m.text}`).join('\n')
        - saw: &debug ['src/cart.js:10:  console.log("DEBUG', 'src/inventory.js:7:  console.log("DEBUG']
          code: |
            for (const file_path of ['src/cart.js', 'src/inventory.js']) {
              const { content } = await tools.read({ file_path })
              await tools.write({ file_path, content: content.replace(/^ *console\.log\("DEBUG.*\n/gm, '') })
            }
            return tools.bash({ command: 'node src' })
        - &quiet
          answer: Removed one debug line from src/cart.js and one from src/inventory.js.
      standard:
        - calls:
            - grep: { pattern: 'console\.|debug', path: src, ignore_case: true }
        - saw: *debug
          calls:
            - bash:
                {
                  command: 'perl -ni -e ''print unless /console\.log\("DEBUG/'' src/cart.js src/inventory.js && node src',
                }
        - *quiet

  - name: fix-spelling
    prompt: Fix the spelling mistakes in the pages under docs. Change nothing else.
    check: |
      cp -R "$DSH_ORIGINAL" ../expected
      find ../expected/docs -type f -exec perl -pi -e 's/recieve/receive/; s/seperate/separate/' {} +
      diff -r ../expected .
    scripted:
      code:
        - code: |
            for (const file_path of (await tools.glob({ pattern: 'docs/**' })).paths)
              console.log(`==> ${file_path}\n${(await tools.read({ file_path })).content}`)
        - saw: &typos [You recieve, Customers recieve, seperate]
          code: |
            for (const file_path of ['docs/api.md', 'docs/guides/discounts.md'])
              await tools.edit({ file_path, old_string: 'recieve', new_string: 'receive' })
            await tools.edit({ file_path: 'docs/guides/discounts.md', old_string: 'seperate', new_string: 'separate' })
        - &spelt
          answer: Fixed "recieve" twice and "seperate" once.
      standard:
        - calls:
            - bash: { command: "find docs -type f -exec tail -n +1 {} +" }
        - saw: *typos
          calls:
            - bash:
                {
                  command: "perl -pi -e 's/recieve/receive/; s/seperate/separate/' docs/api.md docs/guides/discounts.md",
                }
        - *spelt

  - name: fix-links
    prompt: Find the broken relative links in the Markdown files, and point each at the page that it means.
    check: |
      cp -R "$DSH_ORIGINAL" ../expected
      perl -pi -e 's|\(discounts|(guides/discounts|' ../expected/docs/getting-started.md
      diff -r ../expected .
    scripted:
      code:
        - code: |
            const { paths } = await tools.glob({ pattern: '**/*' })
            for (const { path, text } of (await tools.grep({ pattern: '\\]\\(', include: '*.md' })).matches)
              for (const [, link] of text.matchAll(/\]\(([^):#]+)[)#]/g))
                if (!paths.includes(new URL(link, `file:///${path}`).pathname.slice(1))) console.log(path, link)
            return paths.filter((path) => path.endsWith('.md'))
        - saw: [docs/getting-started.md discounts.md, docs/guides/discounts.md]
          code: |
            await tools.edit({ file_path: 'docs/getting-started.md', old_string: '(discounts.md)', new_string: '(guides/discounts.md)' })
        - &linked
          answer: One link was broken. docs/getting-started.md now points at guides/discounts.md.
      standard:
        - calls:
            - grep: { pattern: '\]\(', include: "*.md" }
            - glob: { pattern: "**/*.md" }
        - saw: [(discounts.md), docs/guides/discounts.md]
          calls:
            - edit:
                { file_path: docs/getting-started.md, old_string: (discounts.md), new_string: (guides/discounts.md) }
        - *linked

  - name: remove-dead-code
    prompt: Coupons are deprecated. If nothing uses their module, delete it, and remove their feature flag too.
    check: |
      test ! -e src/legacy/coupons.js
      node -e 'const was = require(process.env.DSH_ORIGINAL + "/config/default.json")
        delete was.features.coupons
        assert.deepStrictEqual(require("./config/default.json"), was)'
      diff -r -x legacy -x default.json "$DSH_ORIGINAL" .
    scripted:
      code:
        - code: |
            const { matches } = await tools.grep({ pattern: 'coupon|legacy', ignore_case: true })
            return matches.map((m) => `${m.path}:${m.line}:${m.text}`).join('\n')
        - saw: &coupons [src/legacy/coupons.js, '"coupons": true, ']
          code: |
            await tools.edit({ file_path: 'config/default.json', old_string: '"coupons": true, ', new_string: '' })
            return tools.bash({ command: 'rm src/legacy/coupons.js && node src' })
        - &removed
          answer: Nothing used src/legacy/coupons.js, so I deleted it, and the flag in config/default.json.
      standard:
        - calls:
            - grep: { pattern: coupon|legacy, ignore_case: true }
        - saw: *coupons
          calls:
            - edit: { file_path: config/default.json, old_string: '"coupons": true, ', new_string: "" }
            - bash: { command: rm src/legacy/coupons.js && node src }
        - *removed

  - name: list-todos
    prompt: >-
      Write TODO.md with one line for each TODO or FIXME comment under src, sorted by path and line, in the form
      "- src/file.js:12 TODO: the text".
    check: |
      diff - TODO.md <<'END'
      - src/cart.js:11 TODO: reject negative quantities
      - src/inventory.js:8 FIXME: reservations never expire
      - src/pricing.js:9 TODO: read the tax rate from config
      - src/shipping.js:6 TODO: charge by weight
      END
    scripted:
      code:
        - code: |
            const { matches } = await tools.grep({ pattern: 'TODO|FIXME', path: 'src' })
            matches.sort((a, b) => a.path.localeCompare(b.path) || a.line - b.line)
            const content = matches.map((m) => `- ${m.path}:${m.line} ${m.text.slice(m.text.search(/TODO|FIXME/))}\n`).join('')
            await tools.write({ file_path: 'TODO.md', content })
            return content
        - &listed
          saw: [charge by weight]
          answer: TODO.md lists the four comments.
      standard:
        - calls:
            - bash:
                {
                  command: 'grep -rnoE "(TODO|FIXME).*" src | sort -t: -k1,1 -k2,2n | sed -E ''s/^([^:]+:[0-9]+):/- \1 /'' | tee TODO.md',
                }
        - *listed
