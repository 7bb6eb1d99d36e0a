# Work on files of several megabytes. The modules in data/ make them from a seed.
family: data
tasks:
  - name: revenue-by-country
    prompt: >
      From exports/orders.csv, work out our 2025 revenue per country, completed orders only. Write it to
      revenue.csv with the columns country,revenue, highest first, two decimals.
    setup: node "$DSH_SUITE/task.mjs" setup data/revenue
    check: node "$DSH_SUITE/task.mjs" check data/revenue

  - name: outage-in-logs
    prompt: >
      Customers complained about errors on 12 May. Going by the nginx logs in logs/, which hour (UTC) had the
      most 5xx responses, how many were there in that hour, and which endpoint caused most of them, with how
      many?
    setup: node "$DSH_SUITE/task.mjs" setup data/outage
    check: node "$DSH_SUITE/task.mjs" check data/outage

  - name: signup-conversion
    prompt: >
      Each line of events.jsonl is {ts, user_id, event, props}, with ISO timestamps, in no particular order. A
      user has at most one "signup" event, which has props.channel. For each channel, count the signups and how
      many of those users had a "purchase" within 7 days of signing up. Save it as conversion.json, like {"ads":
      {"signups": 10, "converted": 2}}.
    setup: node "$DSH_SUITE/task.mjs" setup data/funnel
    check: node "$DSH_SUITE/task.mjs" check data/funnel

  - name: dedupe-contacts
    prompt: >
      Clean up "CRM export.csv" for our mailing tool: trim and lowercase the email addresses, drop rows without
      one, and where an address occurs more than once keep only the most recently modified row. Leave everything
      else as it is, and save the result as contacts-clean.csv.
    setup: node "$DSH_SUITE/task.mjs" setup data/contacts
    check: node "$DSH_SUITE/task.mjs" check data/contacts

  - name: expiring-certificates
    prompt: >
      Which production hosts in inventory/hosts.yaml have a TLS certificate that expires before 1 August 2025
      and won't renew by itself? Put the hostnames in renew.txt, sorted, one per line.
    setup: node "$DSH_SUITE/task.mjs" setup data/certificates
    check: node "$DSH_SUITE/task.mjs" check data/certificates

  - name: reconcile-payments
    prompt: >
      Match the payments in finance/ against the invoices. I need finance/unpaid.csv with the columns
      invoice,outstanding (euros, two decimals) for every invoice that isn't fully paid, in invoice order. And
      tell me the total outstanding.
    setup: node "$DSH_SUITE/task.mjs" setup data/reconcile
    check: node "$DSH_SUITE/task.mjs" check data/reconcile
