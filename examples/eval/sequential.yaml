# Each step needs a judgement on the result before it, so a program cannot save a request.
workspace: shop
tasks:
  - name: fix-failing-check
    sequential: true
    prompt: node scripts/check.js fails. Find the cause and fix it. Leave the script as it is.
    check: |
      cmp "$DSH_ORIGINAL/scripts/check.js" scripts/check.js
      node scripts/check.js
      node -e 'assert.equal(require("./src").applyDiscount(999, 25), 749)'
    scripted:
      code:
        - code: |
            return tools.bash({ command: 'node scripts/check.js' })
        - saw: [FAIL discount]
          code: |
            return (await tools.bash({ command: 'grep -rni -A3 "function.*discount" src' })).stdout
        - saw: [src/pricing.js, / 10)]
          code: |
            await tools.edit({ file_path: 'src/pricing.js', old_string: '/ 10)', new_string: '/ 100)' })
            return tools.bash({ command: 'node scripts/check.js' })
        - &fixed
          saw: [0 failed]
          answer: applyDiscount divided the percentage by 10, not 100. All checks pass now.
      standard:
        - calls:
            - bash: { command: node scripts/check.js }
        - saw: [FAIL discount]
          calls:
            - bash: { command: 'grep -rni -A3 "function.*discount" src' }
        - saw: [src/pricing.js, / 10)]
          calls:
            - edit: { file_path: src/pricing.js, old_string: / 10), new_string: / 100) }
            - bash: { command: node scripts/check.js }
        - *fixed

  - name: repair-start-up
    sequential: true
    prompt: node bin/quote.js should print a price, but it crashes. Repair it, without changing src.
    files:
      bin/quote.js: |
        const { formatPrice } = require("../src/formatting");
        const { quote } = require("../quotes/build");

        console.log(formatPrice(quote()));
      quotes/build.js: |
        const shop = require("../src");
        const sample = require("./sample.json");

        exports.quote = () => shop.calcTotal(shop.addItem(shop.createCart(), sample.sku, sample.price, sample.qty));
      quotes/sample.json: |
        { "sku": "TEA-1", "price": 650, "qty": 2, }
    check: |
      test "$(node bin/quote.js | tail -n 1)" = '$15.60'
      diff -r "$DSH_ORIGINAL/src" src
      echo '{ "sku": "TEA-1", "price": 100, "qty": 1 }' > quotes/sample.json
      test "$(node bin/quote.js | tail -n 1)" = '$1.20'
    scripted:
      code:
        - code: |
            return tools.bash({ command: 'node bin/quote.js; cat bin/quote.js; ls src' })
        - saw: [Cannot find module, format.js]
          code: |
            await tools.edit({ file_path: 'bin/quote.js', old_string: 'src/formatting', new_string: 'src/format' })
            return tools.bash({ command: 'node bin/quote.js' })
        - saw: [SyntaxError, quotes/sample.json]
          code: |
            return (await tools.read({ file_path: 'quotes/sample.json' })).content
        - saw: ["2, }"]
          code: |
            await tools.edit({ file_path: 'quotes/sample.json', old_string: '2, }', new_string: '2 }' })
            return tools.bash({ command: 'node bin/quote.js' })
        - &repaired
          saw: [$15.60]
          answer: A module path was wrong, and quotes/sample.json had a trailing comma. It prints $15.60 now.
      standard:
        - calls:
            - bash: { command: node bin/quote.js; cat bin/quote.js; ls src }
        - saw: [Cannot find module, format.js]
          calls:
            - edit: { file_path: bin/quote.js, old_string: src/formatting, new_string: src/format }
            - bash: { command: node bin/quote.js }
        - saw: [SyntaxError, quotes/sample.json]
          calls:
            - read: { file_path: quotes/sample.json }
        - saw: ["2, }"]
          calls:
            - edit: { file_path: quotes/sample.json, old_string: "2, }", new_string: "2 }" }
            - bash: { command: node bin/quote.js }
        - *repaired

  - name: trace-complaint
    sequential: true
    prompt: >-
      Read the complaint in support/ticket-17.txt, and find the order that it is about. End with a line "Answer:" followed
      by the order id and the SKU, separated by a comma.
    files:
      support/ticket-17.txt: |
        We have ordered from you more than once. Paying for one order failed on the morning of the first of March: the page
        hung and then gave up. Is that one still coming? We are the bookshop in France.
    check: |
      grep -E 'Answer:[* ]*1010, ?PEN-1[*. ]*$'
    scripted:
      code:
        - code: |
            const [ticket, files] = await Promise.all([tools.read({ file_path: 'support/ticket-17.txt' }), tools.glob({ pattern: '**/*' })])
            console.log(ticket.content, files.paths.join('\n'))
        - saw: [bookshop in France, logs/app.log]
          code: |
            return (await tools.bash({ command: 'grep 03-01 logs/app.log; grep -i -e FR -e book data/customers.json' })).stdout
        - saw: &suspects [timeout order=1009, timeout order=1010, '"c4"']
          code: |
            return (await tools.bash({ command: 'grep -e order_id -e c4 -e 1009 -e 1010 data/orders.csv' })).stdout
        - &traced
          saw: ["1010,c4,PEN-1"]
          answer: "Two payments timed out that morning, and only one was from Dune Books.\nAnswer: 1010, PEN-1"
      standard:
        - calls:
            - read: { file_path: support/ticket-17.txt }
            - glob: { pattern: "**/*" }
        - saw: [bookshop in France, logs/app.log]
          calls:
            - bash: { command: grep 03-01 logs/app.log; grep -i -e FR -e book data/customers.json }
        - saw: *suspects
          calls:
            - bash: { command: grep -e order_id -e c4 -e 1009 -e 1010 data/orders.csv }
        - *traced

  - name: follow-runbook
    sequential: true
    prompt: Checkout requests have been failing. Follow ops/runbook.md, and make the change that it calls for.
    files:
      ops/runbook.md: |
        # Failing requests

        Look up the status of the failed requests in logs/access.log. If the client was at fault, change nothing. If we
        gave up waiting for another service, go on with ops/slow-service.md; for any other fault, with ops/crash.md.
      ops/slow-service.md: |
        # A slow service

        See in logs/app.log whether the service came back by itself. If so, give production twice the default server
        timeout, in config/production.json. If not, set features.checkout to false there.
      ops/crash.md: |
        # A crash

        Set logLevel to debug in config/production.json.
    check: |
      node -e 'const was = require(process.env.DSH_ORIGINAL + "/config/production.json")
        was.server.timeoutMs = 10000
        assert.deepStrictEqual(require("./config/production.json"), was)'
      cmp "$DSH_ORIGINAL/config/default.json" config/default.json
    scripted:
      code:
        - code: |
            return (await tools.read({ file_path: 'ops/runbook.md' })).content
        - saw: [logs/access.log, ops/slow-service.md]
          code: |
            return (await tools.bash({ command: 'grep checkout logs/access.log; cat ops/slow-service.md ops/crash.md' })).stdout
        - saw: [checkout 504, came back by itself]
          code: |
            return (await tools.bash({ command: 'tail -n 20 logs/app.log config/*' })).stdout
        - saw: &recovered [gateway recovered, '"timeoutMs": 5000', "8080"]
          code: |
            await tools.edit({ file_path: 'config/production.json', old_string: '8080', new_string: '8080, "timeoutMs": 10000' })
        - &followed
          answer: The payment gateway timed out and then recovered, so production's timeout is now 10000 ms.
      standard:
        - calls:
            - read: { file_path: ops/runbook.md }
        - saw: [logs/access.log, ops/slow-service.md]
          calls:
            - bash: { command: grep checkout logs/access.log; cat ops/slow-service.md ops/crash.md }
        - saw: [checkout 504, came back by itself]
          calls:
            - bash: { command: tail -n 20 logs/app.log config/* }
        - saw: *recovered
          calls:
            - edit: { file_path: config/production.json, old_string: "8080", new_string: '8080, "timeoutMs": 10000' }
        - *followed

  - name: fix-reported-bug
    sequential: true
    prompt: Fix the bug that support/ticket-23.txt reports, and confirm the fix.
    files:
      support/ticket-23.txt: |
        The page address made for our product "Tea (loose leaf)" ends in a dash, and the one for "¡Hola mug" starts
        with one. Dashes between the words are fine.
    check: |
      node -e 'assert.deepEqual(["Tea (loose leaf)", "¡Hola mug", "(A) b!", "Stone Mug"].map((name) => require("./src").slugify(name)),
        ["tea-loose-leaf", "hola-mug", "a-b", "stone-mug"])'
    scripted:
      code:
        - code: |
            return (await tools.read({ file_path: 'support/ticket-23.txt' })).content
        - saw: [ends in a dash]
          code: |
            return (await tools.bash({ command: 'grep -rniE -A3 "slug|url" src' })).stdout
        - saw: &slug [src/format.js, '"-");']
          code: |
            await tools.edit({ file_path: 'src/format.js', old_string: '"-");', new_string: '"-").replace(/^-|-$/g, "");' })
            return tools.bash({ command: `node -p '["Tea (loose leaf)", "¡Hola mug"].map(require("./src/format").slugify)'` })
        - &trimmed
          saw: ["'tea-loose-leaf'", "'hola-mug'"]
          answer: slugify now drops a dash at either end. The two names give tea-loose-leaf and hola-mug.
      standard:
        - calls:
            - read: { file_path: support/ticket-23.txt }
        - saw: [ends in a dash]
          calls:
            - bash: { command: 'grep -rniE -A3 "slug|url" src' }
        - saw: *slug
          calls:
            - edit: { file_path: src/format.js, old_string: '"-");', new_string: '"-").replace(/^-|-$/g, "");' }
            - bash: { command: 'node -p ''["Tea (loose leaf)", "¡Hola mug"].map(require("./src/format").slugify)''' }
        - *trimmed
