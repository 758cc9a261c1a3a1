# Column lineage and static checks.

column-lineage:
  about: A column is traced through a star, a rename, an expression and an aggregate, with no warehouse.
  files: &shop
    seeds/raw_orders.csv: "id,cents,note\n1,100,a\n"
    models/staged.sql: with s as (select * from {{ ref('raw_orders') }}) select id, cents / 100 as euros, note from s
    models/total.sql: select sum(euros) as takings from {{ ref('staged') }}
    models/notes.sql: select note from {{ ref('staged') }}
  steps:
    - {run: lineage total.takings, says: [staged.euros, raw_orders.cents], never_says: ['\bnote\b']}
    - {run: lineage raw_orders.cents --down, says: [total.takings], never_says: ['\bnotes\b']}

check-finds-a-lost-column:
  about: Renaming a column breaks a child, and check says where, with no warehouse.
  files: *shop
  steps:
    - run: check
    - files: {models/staged.sql: "select id, cents / 100 as amount, note from {{ ref('raw_orders') }}"}
    - {run: check, exit: [1, 2], says: [total.sql, euros]}

check-does-not-guess:
  about: Below a source whose columns are unknown, no column is called missing.
  files:
    models/schema.yml: "sources: [{name: raw, tables: [{name: hits, columns: [{name: id}]}]}]"
    models/staged.sql: select * from {{ source('raw', 'hits') }}
    models/pages.sql: select page from {{ ref('staged') }}
  steps:
    - run: check
