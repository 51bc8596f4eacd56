sales:
  name: Sales
  owners:
  - ann
  since: 2020-02-03
