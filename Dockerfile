FROM python:3.13-slim

RUN useradd --create-home --uid 1000 sayso && install -d -o sayso -m 700 /data /state
COPY pyproject.toml constraints.txt LICENSE README.md /source/
COPY chatapp /source/chatapp
COPY static /source/static
COPY templates /source/templates
RUN pip install --no-cache-dir --constraint /source/constraints.txt "/source[slack]"

USER sayso
ENV SAYSO_DATA_DIR=/data XDG_STATE_HOME=/state PYTHONUNBUFFERED=1
VOLUME /data /state
EXPOSE 8000
ENTRYPOINT ["sayso"]
CMD ["serve", "--host", "0.0.0.0"]
