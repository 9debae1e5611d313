apiVersion: v1
kind: Secret
metadata:
    name: db
stringData:
    # sops:enc
    password: ENC[AES256_GCM,data:A7Red/Cao9XiVVqK7hrD,iv:cCJXQc6RTnDdj756E+5VOiRW/2nPVinQ8yerEUFzhDI=,tag:lYxMqbH+Vf2X5mKaBKOJZg==,type:str]
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBRV0w2elFzK043ZXF4emxG
            KzRiMEdPVUFKQWpKTEZXZDdFY0dJZm9icWpNCmlCMm5KVWpFMEpVQUFJQUtTTUFi
            TUpWOUxFVWxBSks2N3N1aGY2MDVYVW8KLS0tIHpNYTJwUVVzd1NZOXJMQmc3bWUy
            NFhmNkplMGtoZlhUaHZSWGl6V2J5R0kK7lKO0wDLe6/aBGchGEVUp9CFgjI2X7Rs
            1GD5gwR8CW0uDoymHp2d0//W3lKL6bL2NKZ/PXKT2Cwccwl5SP77ew==
            -----END AGE ENCRYPTED FILE-----
          recipient: age1adp8wmz3akxx4ru9pfrclm0rp062xjx06yg8ga25sc6t5yy8eaasmcste5
    encrypted_comment_regex: sops:enc
    lastmodified: "2026-12-29T18:10:37Z"
    mac: ENC[AES256_GCM,data:U9zGQFHJ+YAAF3UA3In9m7FZ1bE+cntzHMlTcdA1i7MrS9jkdoyh2sJVv+5R5s2OdF5iDBFjYxrT+B2jW6G5IKY3y5tPWElt9uun+7A18TTyQTKu01ZwHNni50jAG2QrwqOftUSUpvxT0NeFcZElx0S7QE0tXhhXAaHUDGeDJxw=,iv:GalY3X99SnnQimxqUnfcBuso+sJAbqeZua6AnSSTWg8=,tag://wTgyoJd90CL1KVBQ4m0w==,type:str]
    mac_only_encrypted: true
    version: 3.13.1
