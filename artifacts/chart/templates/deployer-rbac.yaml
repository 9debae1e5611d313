{{ include "convoy.identity" (list . "convoy-deployer" .Values.deployer.clusterRole) }}
