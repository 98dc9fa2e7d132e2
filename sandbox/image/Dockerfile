# Only dependencies: the project's own packages are mounted at each start. The build needs no network.
ARG BASE
FROM ${BASE}
ARG PYTHON_VERSION
USER 0
RUN test -x /bin/bash && python3 --version | grep -F "Python ${PYTHON_VERSION}." \
    || { echo "The base image needs bash and Python ${PYTHON_VERSION}, as python3."; exit 1; }
COPY lib /opt/automark/lib
# Sandboxes are read-only, so what is not compiled now is compiled at every start. Some test files never compile.
RUN python3 -m compileall -qq -j 0 -x '/(tests?|site-packages|transformers/models)/' \
    /opt/automark/lib "$(python3 -c 'import sysconfig; print(sysconfig.get_path("stdlib"))')"; true
# A root host has its models under /root. They are mounted at the same path, which the sandbox must be able to reach.
RUN rm -rf /root && mkdir -m 755 /root
USER 65534:65534
