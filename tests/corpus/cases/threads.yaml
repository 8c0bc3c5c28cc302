oversubscribed-blas-in-a-pool:
  causes: [oversubscribed]
  cores: 2
  run: python3 $LOADS/arrays.py solve_in_pool 4 300
  cured: OPENBLAS_NUM_THREADS=1 python3 $LOADS/arrays.py solve_in_pool 4 300
oversubscribed-openmp-copies:
  causes: [oversubscribed]
  cores: 2
  run: seq 4 | xargs -P 4 -I {} stencil 20000
  cured: seq 4 | OMP_NUM_THREADS=1 xargs -P 4 -I {} stencil 20000
oversubscribed-openmp-node-count:
  causes: [oversubscribed]
  cores: 2
  run: OMP_NUM_THREADS=64 stencil 10000
  cured: OMP_NUM_THREADS=2 stencil 10000
oversubscribed-mpich-ranks:
  causes: [oversubscribed]
  cores: 2
  run: $MPICH -n 6 ranks-mpich even 200000
  cured: $MPICH -n 2 ranks-mpich even 200000
oversubscribed-c-lockstep:
  causes: [oversubscribed]
  cores: 2
  run: threads lockstep 32 20000
  cured: threads lockstep 2 20000
oversubscribed-c-few-yielding:
  causes: [oversubscribed]
  cores: 2
  run: threads lockstep 6 6000
  cured: threads lockstep 2 6000
oversubscribed-c-spinning-barrier:
  causes: [oversubscribed]
  cores: 2
  run: threads lockstep-spinning 4 200000
  cured: threads lockstep-spinning 2 200000
oversubscribed-openmpi-yielding:
  causes: [oversubscribed]
  cores: 2
  run: $OPENMPI --oversubscribe -n 6 ranks-openmpi even 10000
  cured: $OPENMPI -n 2 ranks-openmpi even 10000

stacked-threads-c:
  causes: [stacked-threads]
  cores: 2
  run: threads bound 2 100000
  cured: threads independent 2 100000
stacked-threads-openmp-affinity:
  causes: [stacked-threads]
  cores: 2
  run: GOMP_CPU_AFFINITY=$CORE OMP_NUM_THREADS=2 stencil 2000000
  cured: OMP_NUM_THREADS=2 stencil 2000000
stacked-threads-mpirun-binding:
  causes: [stacked-threads]
  cores: 2
  run: OMP_NUM_THREADS=2 $OPENMPI -n 1 --bind-to hwthread stencil 1000000
  cured: OMP_NUM_THREADS=2 $OPENMPI -n 1 stencil 1000000
stacked-threads-python-pool:
  causes: [stacked-threads]
  cores: 2
  run: python3 $LOADS/workers.py bound 2
  cured: python3 $LOADS/workers.py pool processes 2 compute
stacked-threads-java-taskset:
  causes: [stacked-threads]
  cores: 2
  run: taskset -c $CORE java Loads pool 2
  cured: java Loads pool 2

gil-bound-two-threads:
  causes: [gil-bound]
  cores: 2
  run: python3 $LOADS/workers.py pool threads 2 compute
  cured: python3 $LOADS/workers.py pool processes 2 compute
gil-bound-many-threads:
  causes: [gil-bound]
  cores: 2
  run: python3 $LOADS/workers.py pool threads 16 compute
  cured: python3 $LOADS/workers.py pool processes 2 compute
gil-bound-json-tasks:
  causes: [gil-bound]
  cores: 2
  run: python3 $LOADS/workers.py mapped threads 4 parse
  cured: python3 $LOADS/workers.py mapped processes 2 parse
gil-bound-queue:
  causes: [gil-bound]
  cores: 2
  run: python3 $LOADS/workers.py queued 4
  cured: python3 $LOADS/workers.py pool processes 2 compute

lock-contention-c-long-holds:
  causes: [lock-contention]
  cores: 2
  run: threads locked 4 200000
  cured: threads independent 4 200000
lock-contention-c-short-holds:
  causes: [lock-contention]
  cores: 2
  run: threads locked 8 500
  cured: threads independent 8 500
lock-contention-c-shared-counter:
  causes: [lock-contention]
  cores: 2
  run: threads counting 2 5
  cured: threads counting 2 10000
lock-contention-c-spin-lock:
  causes: [lock-contention]
  cores: 2
  run: threads spin-locked 2 50000
  cured: threads spin-locked-briefly 2 50000
lock-contention-c-test-and-set:
  causes: [lock-contention]
  cores: 2
  run: threads spin-locked-exchanging 2 50000
  cured: threads spin-locked-briefly 2 50000
lock-contention-sqlite-busy:
  causes: [lock-contention]
  cores: 2
  run: python3 $LOADS/workers.py shared_database 3 within
  cured: python3 $LOADS/workers.py shared_database 3 before
lock-contention-java-synchronized:
  causes: [lock-contention]
  cores: 2
  run: java Loads locked
  cured: java Loads unlocked
lock-contention-python-threads:
  causes: [lock-contention]
  cores: 2
  run: python3 $LOADS/workers.py pool threads 4 compress_locked
  cured: python3 $LOADS/workers.py pool threads 4 compress
lock-contention-python-processes:
  causes: [lock-contention]
  cores: 2
  run: python3 $LOADS/workers.py pool processes 3 compute_locked
  cured: python3 $LOADS/workers.py pool processes 3 compute
lock-contention-perl-flock:
  causes: [lock-contention]
  cores: 2
  run: perl $LOADS/loads.pl flock held
  cured: perl $LOADS/loads.pl flock brief
lock-contention-openmp-critical:
  causes: [lock-contention]
  cores: 2
  run: stencil 1000000 critical
  cured: stencil 1000000

process-churn-shell-expr:
  causes: [process-churn]
  run: repeat 50 'for n in {1..50}; do total=$(expr $n \* 3 + 1); done'
  cured: repeat 50000 'for n in {1..50000}; do total=$((n * 3 + 1)); done'
process-churn-xargs:
  causes: [process-churn]
  cores: 2
  run: repeat 200 'seq 200 | xargs -P 2 -n 1 factor'
  cured: repeat 1000000 'seq 1000000 | xargs -P 2 -n 20000 factor'
process-churn-python-for-each-row:
  causes: [process-churn]
  run: repeat 1 'python3 -c "import json; print(json.dumps([1, 2]))"'
  cured: repeat 100000 'python3 -c "import json; [json.dumps([n, 2]) for n in range(100000)]"'
process-churn-python-imports:
  causes: [process-churn]
  run: repeat 1 'python3 -c "import numpy; print(numpy.sqrt(2))"'
  cured: repeat 100000 'python3 -c "import numpy; [numpy.sqrt(n) for n in range(100000)]"'
process-churn-python-subprocess:
  causes: [process-churn]
  cores: 2
  run: python3 $LOADS/workers.py checksums program
  cured: python3 $LOADS/workers.py checksums library
process-churn-python-forks:
  causes: [process-churn]
  run: python3 $LOADS/workers.py forks 1
  cured: python3 $LOADS/workers.py forks 10000
process-churn-perl-backticks:
  causes: [process-churn]
  run: perl $LOADS/loads.pl names program
  cured: perl $LOADS/loads.pl names library
