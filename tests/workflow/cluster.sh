#!/usr/bin/env bash
# Run a command beside a real two-node SLURM cluster with accounting: cluster.sh STATE_DIR COMMAND...
# It needs root. The daemons live in private mount, network and process namespaces, so they see no
# network but their own loopback, leave /etc/slurm alone, and end when the command does.
# Creating the file $KILL_NODE_TWO ends that node and all its processes at once, as a power cut would.
set -euo pipefail
if [ $$ != 1 ]; then
  exec unshare --mount --net --pid --fork --kill-child --mount-proc bash "$0" "$@"
fi
D=$1 H=$(hostname -s)
shift
ip link set lo up
ip address add 127.0.0.2/8 dev lo
mkdir -p "$D"/{etc,state,spool/one,spool/two,db} /etc/slurm
mount --bind "$D/etc" /etc/slurm
mknod "$D/gpu0" c 1 3 # enough to be scheduled; no job computes on it
head -c 1024 /dev/urandom >"$D/munge.key"

cat >/etc/slurm/slurm.conf <<EOF
ClusterName=test
SlurmctldHost=$H(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket=$D/munge.sock
StateSaveLocation=$D/state
SlurmdSpoolDir=$D/spool/%n
SlurmctldPidFile=$D/slurmctld.pid
SlurmdPidFile=$D/slurmd-%n.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
JobAcctGatherType=jobacct_gather/linux
JobAcctGatherFrequency=task=1
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
SchedulerParameters=batch_sched_delay=0
SlurmdParameters=config_overrides
ReturnToService=2
SlurmdTimeout=20
GresTypes=gpu
NodeName=one NodeHostname=$H NodeAddr=127.0.0.1 Port=17001 CPUs=1 RealMemory=16000 Gres=gpu:1
NodeName=two NodeHostname=$H NodeAddr=127.0.0.1 Port=17002 CPUs=1 RealMemory=16000
PartitionName=cpu Nodes=one,two Default=YES MaxTime=INFINITE State=UP
PartitionName=gpu Nodes=one MaxTime=INFINITE State=UP
AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageHost=127.0.0.1
AccountingStoragePass=$D/munge.sock
AccountingStorageTRES=gres/gpu
AccountingStoreFlags=job_comment
EOF
cat >/etc/slurm/slurmdbd.conf <<EOF
AuthType=auth/munge
AuthInfo=socket=$D/munge.sock
DbdHost=localhost
DbdAddr=127.0.0.1
SlurmUser=root
PidFile=$D/slurmdbd.pid
StorageType=accounting_storage/mysql
StorageHost=127.0.0.1
StorageUser=root
EOF
echo "NodeName=one Name=gpu File=$D/gpu0" >/etc/slurm/gres.conf
echo "CgroupPlugin=cgroup/v1" >/etc/slurm/cgroup.conf
chmod 600 /etc/slurm/slurmdbd.conf "$D/munge.key"

start() { "$@" >"$D/$1.log" 2>&1 & }
await() {
  for _ in $(seq 120); do "$@" >/dev/null 2>&1 && return; sleep 0.5; done
  echo "The test cluster did not start: $* keeps failing." >&2
  tail -n 20 "$D"/*.log >&2
  exit 1
}
is_idle() { [ "$(sinfo --noheader --partition=cpu --format=%t)" = idle ]; }

start munged --foreground --force --key-file="$D/munge.key" --socket="$D/munge.sock" \
  --pid-file="$D/munged.pid" --seed-file="$D/munge.seed"
database=(--no-defaults --user=root --datadir="$D/db" --innodb-flush-log-at-trx-commit=0)
mariadb-install-db "${database[@]}" --skip-test-db >"$D/install.log" 2>&1
start mariadbd "${database[@]}" --socket="$D/db.sock" --bind-address=127.0.0.1 --skip-grant-tables
await mariadb-admin --no-defaults --socket="$D/db.sock" ping
start slurmdbd -D
await sacctmgr --noheader list cluster
start slurmctld -D
start slurmd -D -N one
start unshare --pid --fork --kill-child --mount-proc slurmd -D -N two
export KILL_NODE_TWO=$D/kill-node-two
(two=$!; until [ -e "$KILL_NODE_TWO" ]; do sleep 0.2; done; kill -9 "$two") &
await is_idle
sacctmgr --immediate add account research >/dev/null
sacctmgr --immediate add user root account=research >/dev/null

status=0
"$@" || status=$?
sacct --allocations --noheader --parsable2 --starttime=now-1day \
  --format=JobIDRaw,State,Account,Partition,ReqTRES,TimelimitRaw,Comment%200,NodeList >"$D/jobs.txt"
exit $status
