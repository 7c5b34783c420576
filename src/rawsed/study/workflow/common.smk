import sys

from snakemake.utils import available_cpu_count

from rawsed.study.job_graph import OUTPUTS
from rawsed.study.launching import count_gpus

JOB = "{sys.executable:q} -m rawsed.study.jobs {params.arguments:q}"

# While the rules are read, `workflow.local_exec` is true for every executor. Only a cluster's needs `--jobs`.
ON_THIS_HOST = workflow.resource_settings.nodes is None
HOST_GPUS = count_gpus() if ON_THIS_HOST else 0
GPU = {"gpu": 1} if HOST_GPUS else {}

if ON_THIS_HOST and (workflow.resource_settings.cores or 0) > available_cpu_count():
    workflow.register_resource("_cores", available_cpu_count())
if HOST_GPUS and "gpu" not in workflow.global_resources:
    workflow.register_resource("gpu", HOST_GPUS)


def arguments(wildcards, output):
    return study.arguments_file(output[0])


onstart:
    study.start()


rule plan:
    run:
        study.write_stage_lists("data/plan")
