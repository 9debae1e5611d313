operator:
  logLevel: info
