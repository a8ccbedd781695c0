# Build it from docker/Dockerfile, and push it to a registry of yours.
image: ""
imagePullSecrets: []

# HOST:PORT, separated by commas.
brokers: ""

# Any option of `matchwarden worker`, by its variable's name without MATCHWARDEN_.
settings:
  PARTITIONS: 8

# A Secret whose keys are variables, such as MATCHWARDEN_MODERATE_TOKEN and
# MATCHWARDEN_SASL_PASSWORD. Name one of yours, or give `secrets` and the chart makes it.
existingSecret: ""
secrets: {}

# A Secret that is mounted at /secrets, for TLS_CA, TLS_CERT and TLS_KEY.
filesSecret: ""

judging:
  replicas: 2
  storage: 10Gi
  storageClass: ""
  resources:
    requests: { cpu: 1, memory: 1Gi }
    limits: { memory: 2Gi }

ledger:
  replicas: 2
  storage: 50Gi
  storageClass: ""
  resources:
    requests: { cpu: 250m, memory: 512Mi }
    limits: { memory: 1Gi }
