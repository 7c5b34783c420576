#!/usr/bin/env bash
# Run a command beside a real one-node Slurm: tests/single_node_slurm.sh COMMAND...
# Needs root, and Debian's slurmctld, slurmd, slurm-client, munge and iproute2. It all runs in new namespaces, so the
# daemons see no network but loopback and end with the command.
set -euo pipefail
if [[ $$ != 1 ]]; then
    export STATE=$(mktemp -d)
    trap 'rm -rf "$STATE"' EXIT
    unshare --net --uts --pid --fork --kill-child --mount-proc "$0" "$@"
    exit
fi

ip link set lo up
ip address add 127.0.0.2/8 dev lo  # without a second address, the resolver takes IPv4 to be switched off
hostname localhost
chmod 755 "$STATE"
mount -t tmpfs settings /etc/slurm
cat >/etc/slurm/slurm.conf <<END
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
AuthInfo=socket=$STATE/munge.socket
StateSaveLocation=$STATE/state
SlurmdSpoolDir=$STATE/spool
SlurmctldPidFile=$STATE/slurmctld.pid
SlurmdPidFile=$STATE/slurmd.pid
ProctrackType=proctrack/pgid
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0
MinJobAge=86400
NodeName=localhost NodeAddr=127.0.0.1 CPUs=16 RealMemory=32000
PartitionName=main Nodes=localhost Default=YES MaxTime=INFINITE
END

mungekey --keyfile "$STATE/munge.key"
munged --force --socket "$STATE/munge.socket" --key-file "$STATE/munge.key" \
    --pid-file "$STATE/munged.pid" --log-file "$STATE/munged.log" --seed-file "$STATE/munged.seed"
slurmctld -L "$STATE/slurmctld.log"
slurmd -L "$STATE/slurmd.log"
timeout 30 sh -c 'until sinfo --noheader --format %T | grep -qx idle; do sleep 0.2; done' ||
    { tail "$STATE"/*.log; exit 1; }
"$@"
