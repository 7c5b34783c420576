# Inputs are ancient because keys, not times, say what is up to date.
rule experiments:
    input:
        study.plan.outputs("experiments"),


rule train:
    input:
        study.needs("train", ancient),
    output:
        OUTPUTS["train"],
    params:
        arguments=arguments,
    threads: study.plan.settings.training.threads
    priority: 1
    resources:
        mem_mb=8000,
        runtime=2880,
        **GPU,
    shell:
        JOB


rule score:
    input:
        study.needs("score", ancient),
    output:
        OUTPUTS["score"],
    params:
        arguments=arguments,
    resources:
        mem_mb=4000,
        runtime=240,
        **GPU,
    shell:
        JOB


rule post_process:
    input:
        study.needs("post_process", ancient),
    output:
        OUTPUTS["post_process"],
    params:
        arguments=arguments,
    resources:
        mem_mb=2000,
        runtime=60,
    shell:
        JOB


rule evaluate:
    input:
        study.needs("evaluate", ancient),
    output:
        OUTPUTS["evaluate"],
    params:
        arguments=arguments,
    resources:
        mem_mb=4000,
        runtime=60,
    shell:
        JOB
