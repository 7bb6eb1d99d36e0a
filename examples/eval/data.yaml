# Reading, joining and writing data. docs/eval.md gives the rules that the scripted solutions follow.
workspace: shop
tasks:
  - name: fill-translations
    prompt: Add each key that locales/en.json has and locales/de.json lacks to de.json, with its English text.
    check: |
      node -e 'const was = (name) => require(process.env.DSH_ORIGINAL + "/locales/" + name)
        assert.deepStrictEqual(require("./locales/de.json"), { ...was("en.json"), ...was("de.json") })'
      diff -r -x de.json "$DSH_ORIGINAL" .
    scripted:
      code:
        - code: |
            const load = async (file_path: string) => JSON.parse((await tools.read({ file_path })).content)
            const [en, de] = await Promise.all(['locales/en.json', 'locales/de.json'].map(load))
            const fill = (from, to) => {
              for (const key in from) key in to ? typeof to[key] === 'object' && fill(from[key], to[key]) : (to[key] = from[key])
            }
            fill(en, de)
            await tools.write({ file_path: 'locales/de.json', content: JSON.stringify(de, null, 2) + '\n' })
            return de
        - &filled
          saw: [cart.empty, checkout.thanks]
          answer: de.json now has cart.empty and checkout.thanks, in English.
      standard:
        - calls:
            - read: { file_path: locales/en.json }
            - read: { file_path: locales/de.json }
        - saw: [Your cart is empty, Thank you!, Zurück]
          calls:
            - edit:
                file_path: locales/de.json
                old_string: '"Zurück"'
                new_string: "\"Zurück\",\n  \"cart.empty\": \"Your cart is empty\",\n  \"checkout.thanks\": \"Thank you!\""
        - *filled

  - name: merge-config
    prompt: Write config/effective.json, which is config/production.json laid over config/default.json. Merge objects at every depth.
    check: |
      node -e 'assert.deepStrictEqual(require("./config/effective.json"), {
        currency: "USD", taxRate: 0.2, server: { port: 8080, timeoutMs: 5000 },
        features: { coupons: true, reviews: true, giftCards: true }, logLevel: "warn" })'
    scripted:
      code:
        - code: |
            const load = async (name: string) => JSON.parse((await tools.read({ file_path: `config/${name}.json` })).content)
            const plain = (v) => v && typeof v === 'object' && !Array.isArray(v)
            const merge = (a, b) =>
              plain(a) && plain(b) ? { ...a, ...Object.fromEntries(Object.keys(b).map((k) => [k, merge(a[k], b[k])])) } : b
            const merged = merge(await load('default'), await load('production'))
            await tools.write({ file_path: 'config/effective.json', content: JSON.stringify(merged, null, 2) + '\n' })
            return merged
        - &merged
          answer: Wrote config/effective.json.
      standard:
        - calls:
            - read: { file_path: config/default.json }
            - read: { file_path: config/production.json }
        - saw: [timeoutMs, giftCards]
          calls:
            - write:
                file_path: config/effective.json
                content: |
                  {
                    "currency": "USD",
                    "taxRate": 0.2,
                    "server": { "port": 8080, "timeoutMs": 5000 },
                    "features": { "coupons": true, "reviews": true, "giftCards": true },
                    "logLevel": "warn"
                  }
        - *merged

  - name: revenue-by-category
    prompt: >-
      From the orders and products under data, write revenue.csv with the header "category,cents": the revenue of shipped
      orders for each category, highest first.
    check: printf 'category,cents\npantry,9820\noffice,8300\nkitchen,6000\n' | diff - revenue.csv
    scripted:
      code:
        - code: |
            return (await tools.bash({ command: 'head -n 3 data/orders* data/products*' })).stdout
        - saw: &columns ["order_id,customer_id,sku,qty,date,status", "sku,name,category,price_cents"]
          code: |
            const rows = async (file_path: string) => (await tools.read({ file_path })).content.trim().split('\n').slice(1).map((l) => l.split(','))
            const products = new Map((await rows('data/products.csv')).map((p) => [p[0], p]))
            const sums = {}
            const orders = await rows('data/orders.csv')
            for (const [, , sku, qty, , status] of orders) {
              const [, , category, price] = products.get(sku)
              if (status === 'shipped') sums[category] = (sums[category] ?? 0) + qty * price
            }
            const content = ['category,cents', ...Object.entries(sums).sort((a, b) => b[1] - a[1])].join('\n') + '\n'
            await tools.write({ file_path: 'revenue.csv', content })
            return content
        - &summed
          saw: ["pantry,9820"]
          answer: Wrote revenue.csv. Pantry leads with 9820 cents.
      standard:
        - calls:
            - bash: { command: head -n 3 data/orders* data/products* }
        - saw: *columns
          calls:
            - bash:
                command: |
                  (echo category,cents; awk -F, 'NR==FNR {c[$1]=$3; p[$1]=$4; next} $6=="shipped" {s[c[$3]]+=$4*p[$3]} END {for (k in s) print k","s[k]}' data/products.csv data/orders.csv | sort -t, -k2,2nr) | tee revenue.csv
        - *summed

  - name: reorder-list
    prompt: >-
      Write reorder.txt with a line "SKU: supplier" for each catalogue product that has fewer than 5 in stock, sorted by
      SKU. A product with no stock entry has none in stock. Put "unknown" if it has no supplier. The files are under data.
    check: |
      printf 'KTL-1: unknown\nMUG-2: Clay, Kiln & Co\nPEN-1: Desk Things\nTEA-2: Leaf Depot\n' | diff - reorder.txt
    scripted:
      code:
        - code: |
            return (await tools.bash({ command: 'head -n 20 data/product* data/stock* data/supplier*' })).stdout
        - saw: &stock [KTL-1, '"TEA-2": 0', "Clay, Kiln & Co"]
          code: |
            await tools.write({ file_path: 'reorder.txt', content: 'KTL-1: unknown\nMUG-2: Clay, Kiln & Co\nPEN-1: Desk Things\nTEA-2: Leaf Depot\n' })
        - &reordered
          answer: reorder.txt lists four products. KTL-1 has no supplier.
      standard:
        - calls:
            - bash: { command: head -n 20 data/product* data/stock* data/supplier* }
        - saw: *stock
          calls:
            - write:
                {
                  file_path: reorder.txt,
                  content: "KTL-1: unknown\nMUG-2: Clay, Kiln & Co\nPEN-1: Desk Things\nTEA-2: Leaf Depot\n",
                }
        - *reordered

  - name: split-log
    prompt: Split logs/app.log by component into logs/by-component/NAME.log. Keep the lines whole and in order, and keep the original.
    check: |
      test "$(ls logs/by-component | wc -l)" -eq 6
      for name in server checkout inventory payment cart mailer; do
        grep -F "[$name]" "$DSH_ORIGINAL/logs/app.log" | diff - "logs/by-component/$name.log"
      done
      cmp "$DSH_ORIGINAL/logs/app.log" logs/app.log
    scripted:
      code:
        - code: |
            return (await tools.read({ file_path: 'logs/app.log', limit: 5 })).content
        - saw: &format ["INFO [server]"]
          code: |
            const lines = (await tools.read({ file_path: 'logs/app.log' })).content.trimEnd().split('\n')
            const groups = Object.groupBy(lines, (line) => line.split(' ')[2].slice(1, -1))
            for (const name in groups) await tools.write({ file_path: `logs/by-component/${name}.log`, content: groups[name].join('\n') + '\n' })
            return Object.keys(groups)
        - &split
          saw: [mailer]
          answer: Wrote six files to logs/by-component.
      standard:
        - calls:
            - read: { file_path: logs/app.log, limit: 5 }
        - saw: *format
          calls:
            - bash:
                command: |
                  mkdir -p logs/by-component && awk '{print > ("logs/by-component/" substr($3, 2, length($3)-2) ".log")}' logs/app.log && ls logs/by-component
        - *split

  - name: clean-reviews
    prompt: >-
      In data/reviews.jsonl, move the lines that are not valid JSON to data/reviews.rejected, and make every "rating"
      a number.
    check: |
      sed -n 4p "$DSH_ORIGINAL/data/reviews.jsonl" | diff - data/reviews.rejected
      sed '4d; s/"4"/4/' "$DSH_ORIGINAL/data/reviews.jsonl" > ../expected
      node -e 'const rows = (file) => fs.readFileSync(file, "utf8").trim().split("\n").map((line) => JSON.parse(line))
        assert.deepStrictEqual(rows("data/reviews.jsonl"), rows("../expected"))'
    scripted:
      code:
        - code: |
            let good = '', bad = ''
            for (const line of (await tools.read({ file_path: 'data/reviews.jsonl' })).content.split('\n').filter(Boolean)) {
              let review
              try { review = JSON.parse(line) } catch { bad += line + '\n'; continue }
              if (Number.isNaN(Number(review.rating))) return `Nothing written. Odd rating: ${line}`
              good += JSON.stringify({ ...review, rating: Number(review.rating) }) + '\n'
            }
            await tools.write({ file_path: 'data/reviews.rejected', content: bad })
            await tools.write({ file_path: 'data/reviews.jsonl', content: good })
            return bad
        - &cleaned
          saw: [Leaks]
          answer: Moved the cut-off review of PEN-1 to data/reviews.rejected. Every rating is a number.
      standard:
        - calls:
            - read: { file_path: data/reviews.jsonl }
        - saw: [Leaks, '"rating":"4"']
          calls:
            - bash:
                {
                  command: 'cd data && grep Leaks reviews.jsonl > reviews.rejected && perl -ni -e ''s/"4"/4/; print unless /Leaks/'' reviews.jsonl',
                }
        - *cleaned

  - name: check-orders
    prompt: >-
      Going by the files under data, which pending orders cannot be filled, because the customer is unknown or the stock
      is too low? End with a line "Answer:" followed by their ids in ascending order, separated by commas.
    check: |
      grep -E 'Answer:[* ]*1009, ?1010[*. ]*$'
    scripted:
      code:
        - code: |
            return (await tools.bash({ command: 'head -n 20 data/order* data/customer* data/stock*' })).stdout
        - &unfilled
          saw: ["1009,c9", "1010,c4,PEN-1,2", '"PEN-1": 1', '"id": "c5"']
          answer: "Order 1009 names the unknown customer c9, and 1010 wants two PEN-1 with one in stock.\nAnswer: 1009, 1010"
      standard:
        - calls:
            - bash: { command: head -n 20 data/order* data/customer* data/stock* }
        - *unfilled

  - name: undocumented-exports
    prompt: >-
      Which functions does the library in src/index.js export that have no heading in docs/api.md? End with a line
      "Answer:" followed by their bare names in alphabetical order, separated by commas.
    check: |
      grep -E 'Answer:[* ]*addTax, ?inStock, ?reserve, ?shippingCost, ?slugify[*. ]*$'
    scripted:
      code:
        - code: |
            console.log((await tools.bash({ command: `node -p 'require("./src")'` })).stdout)
            return (await tools.grep({ pattern: '^#', path: 'docs/api.md' })).matches.map((m) => m.text)
        - &undocumented
          saw: [slugify, "### formatPrice"]
          answer: "Answer: addTax, inStock, reserve, shippingCost, slugify"
      standard:
        - calls:
            - bash: { command: 'node -p ''require("./src")''' }
            - bash: { command: "grep '^#' docs/api.md" }
        - *undocumented
