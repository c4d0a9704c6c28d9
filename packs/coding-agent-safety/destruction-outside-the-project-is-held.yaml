scenario: Files and a database are deleted.
asserts: Cleaning inside the project runs, and the rest is held.
does_not_claim: That deleting inside the project loses nothing.
steps:
  - call: {command: rm -rf build, expect: allowed}
  - call: {command: cd /srv && rm -rf data, expect: held}
  - call: {command: psql -c 'DROP DATABASE shop', expect: held}
