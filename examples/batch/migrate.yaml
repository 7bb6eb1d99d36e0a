program: migrate.ts
check: node test.js
prompt: |
  kit.log(level, message) has been removed. Move this service to kit.logger[level](message).
tasks:
  - { name: accounts, workspace: services/accounts.git }
  - { name: billing, workspace: services/billing.git }
  - { name: carts, workspace: services/carts.git }
  - { name: catalog, workspace: services/catalog.git }
  - { name: checkout, workspace: services/checkout.git }
  - { name: coupons, workspace: services/coupons.git }
  - { name: delivery, workspace: services/delivery.git }
  - { name: emails, workspace: services/emails.git }
  - { name: fraud, workspace: services/fraud.git }
  - { name: inventory, workspace: services/inventory.git }
  - { name: invoices, workspace: services/invoices.git }
  - { name: loyalty, workspace: services/loyalty.git }
  - { name: orders, workspace: services/orders.git }
  - { name: payments, workspace: services/payments.git }
  - { name: pricing, workspace: services/pricing.git }
  - { name: refunds, workspace: services/refunds.git }
  - { name: reviews, workspace: services/reviews.git }
  - { name: search, workspace: services/search.git }
  - { name: shipping, workspace: services/shipping.git }
  - { name: taxes, workspace: services/taxes.git }
