rule data:
    input:
        study.plan.outputs("data"),


# Compute nodes often cannot reach the internet.
localrules:
    list_downloads,
    fetch,


rule list_downloads:
    output:
        OUTPUTS["list_downloads"],
    params:
        arguments=arguments,
    shell:
        JOB


rule fetch:
    input:
        study.needs("fetch", ancient),
    output:
        OUTPUTS["fetch"],
    params:
        arguments=arguments,
    shell:
        JOB


rule demo_bank:
    output:
        OUTPUTS["demo_bank"],
    params:
        arguments=arguments,
    resources:
        mem_mb=2000,
        runtime=60,
    shell:
        JOB


rule synthesise:
    input:
        study.needs("synthesise", ancient),
    output:
        OUTPUTS["synthesise"],
    params:
        arguments=arguments,
    threads: min(workflow.cores, 16)
    resources:
        # Each worker keeps its own cache of the bank's sounds.
        mem_mb=lambda wildcards, threads: 1000 + 600 * threads,
        runtime=240,
    shell:
        JOB


rule prepare:
    input:
        study.needs("prepare", ancient),
    output:
        OUTPUTS["prepare"],
    params:
        arguments=arguments,
    resources:
        mem_mb=2000,
        runtime=120,
    shell:
        JOB
