apiVersion: v1
kind: Secret
metadata:
    name: db
stringData:
    password: ENC[AES256_GCM,data:jCtGNG6AoC1PlHRSxWuG,iv:8kzbtllKftPLflm6uwQ2s2VqBfMq+qNJ+AXD1q65viA=,tag:oYFT5VjOhIc7ia9o/2osfA==,type:str]
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSB0QjdrdnEyTnhYZFp4eHpv
            YkdCeWorU1E3M1ZodldDTDh2N3Evb3RKSm40CmNqQXlUN1c5NUNhQTNldlRhOWlx
            QklZckVWSFpIUnMvaG03Uk1yNEtJcDgKLS0tIERZdFdBUE9aMFFJZG9OM0w1ODd4
            dnBVelR1S2JGSlJXVFBCMjZoam01MnMKitLq4TONQ8IaqFitb2fmL5pfUiGESkUG
            NxrOl45alqFQeg0y4i0bCGkYc4CN2EbA6ElMlirhtaCRu28T3XSIAg==
            -----END AGE ENCRYPTED FILE-----
          recipient: age1adp8wmz3akxx4ru9pfrclm0rp062xjx06yg8ga25sc6t5yy8eaasmcste5
    encrypted_regex: ^(data|stringData)$
    lastmodified: "2026-12-29T18:10:36Z"
    mac: ENC[AES256_GCM,data:1b3XlDONKSHYyok14R74E07fZL4VlKmc27jwgeTv/zVIpt4XAG+kskzSp+Y8iK2n34XHuKhLlKWQ/Ky2uEz3IO6SBbBV1ZqmIo9WNmktbi1iZI1ht85GPx1MpeaofJz0EwszzL51RiyfsNn5TWd/o3EQOFxb7BLtOBL69YDgI+Y=,iv:yv2PCvhJI9nIDy0P9eDYq/PkonIrKacWQX8EXQ+upo0=,tag:pk1HuGEtkeYWzEA5kbsmdA==,type:str]
    version: 3.13.1
