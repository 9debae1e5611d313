deployer:
  # The rights of an inCluster Cluster that names no ServiceAccount. Empty binds none.
  clusterRole: cluster-admin
