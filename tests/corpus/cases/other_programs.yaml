# These were written after the rules, in languages and programs that the other cases lack.
lock-contention-go-mutex:
  causes: [lock-contention]
  cores: 2
  run: loads-go count locked
  cured: loads-go count free
lock-contention-rust-mutex:
  causes: [lock-contention]
  cores: 2
  run: loads-rust count locked
  cured: loads-rust count free
lock-contention-go-shared-map:
  causes: [lock-contention]
  cores: 2
  run: loads-go tally shared
  cured: loads-go tally own
lock-contention-rust-shared-map:
  causes: [lock-contention]
  cores: 2
  run: loads-rust tally shared
  cured: loads-rust tally own
lock-contention-java-shared-map:
  causes: [lock-contention]
  cores: 2
  run: java Loads tally shared
  cured: java Loads tally own
lock-contention-ruby-threads:
  causes: [lock-contention]
  cores: 2
  run: ruby $LOADS/loads.rb threads
  cured: ruby $LOADS/loads.rb processes
sync-bound-go-journal:
  causes: [sync-bound]
  run: loads-go journal 1
  cured: loads-go journal 5000
small-io-rust-unbuffered:
  causes: [small-io]
  run: loads-rust lines 0
  cured: loads-rust lines 65536
small-io-shell-read-from-pipe:
  causes: [small-io]
  run: repeat 1 'head -n 100000 $TEXT | paste - - - - - - - - | while read -r line; do :; done'
  cured: repeat 1 'head -n 100000 $TEXT | paste - - - - - - - - | awk "{ n++ }"'
small-io-sed-unbuffered:
  causes: [small-io]
  run: repeat 1 'head -n 200000 $TEXT | sed -u s/1/2/ >out'
  cured: repeat 1 'head -n 200000 $TEXT | sed s/1/2/ >out'
small-files-node-promises:
  causes: [small-files]
  run: node $LOADS/loads.js results files
  cured: node $LOADS/loads.js results one
small-files-grep:
  causes: [small-files]
  prepare: mkdir many one; head -n 10000 $TEXT | split -l 2 -a 4 - many/; cp $TEXT one/
  run: repeat 10000 'grep -rc "1.*7 3" many'
  cured: repeat 1000000 'grep -rc "1.*7 3" one'
network-bound-node-requests:
  causes: [network-bound]
  has_server: true
  run: node $LOADS/loads.js fetch /rows/10
  cured: node $LOADS/loads.js fetch /rows/100000
process-churn-find-exec-git:
  causes: [process-churn]
  prepare: mkdir many; head -n 100 $TEXT | split -l 1 -a 4 - many/
  run: repeat 100 'find many -type f -exec git hash-object {} \;'
  cured: repeat 10000 'git hash-object $(for n in {1..100}; do echo many/*; done)'
stalled-node-dead-peer:
  causes: [stalled]
  has_server: true
  is_cut_off: true
  run: node $LOADS/loads.js fetch /dead
  cured: node $LOADS/loads.js fetch /rows/100000

healthy-cat-into-wc:
  run: repeat 1 'cat $TEXT{,,,,,,,}{,,,} | wc -l'
healthy-gzip-for-each-file:
  prepare: mkdir many; split -n 40 $TEXT many/
  run: repeat 1 'for name in many/*; do gzip <$name >out.gz; done'
healthy-go-goroutines:
  cores: 2
  run: loads-go words
healthy-go-pool:
  cores: 2
  run: loads-go pool
healthy-rust-stages:
  cores: 2
  run: loads-rust stages 100000
healthy-git-repack:
  prepare: git init -q; split -n 8 $TEXT; git add x*; git -c user.name=a -c user.email=a@a.invalid commit -qm data
  run: repeat 1 'git repack -adFq'
