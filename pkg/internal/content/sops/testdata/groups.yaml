apiVersion: ENC[AES256_GCM,data:x1A=,iv:MueNCJqk0/CZ+CPXipXWB9jgY8lMT6TkqszI0vWf8U0=,tag:TlLEtR/kk/2HlG8ykxOwgQ==,type:str]
kind: ENC[AES256_GCM,data:obR7ximL,iv:NzRhQopPpXRzblymWq95VTAFSKcz9elFnuua+yxZ26I=,tag:0jRjqYuyitkWHBueY+eH9w==,type:str]
metadata:
    name: ENC[AES256_GCM,data:C4M=,iv:TinY3h8yEZt7hJCMSDt8M6MgHvggbWfgtM/fGrSCG58=,tag:aoyKj567mRWR8j+3MheH5w==,type:str]
stringData:
    password: ENC[AES256_GCM,data:wKXT4etpoI+yu4aNZr+S,iv:HyNyRc0jstjDcY+VkffMAU6zPBCh8WKW0iV7XtvORZI=,tag:WRerQa3LtbzghnCdlh4vSw==,type:str]
sops:
    key_groups:
        - age:
            - enc: |
                -----BEGIN AGE ENCRYPTED FILE-----
                YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBka2ZheGFkSERoQ2lERzk5
                Zy9IY3czdEx1MEFhbFFlUjV2TEx1VDFteFF3CjQ1MUsrb2lXRVl6UzZvZTI4YVJq
                MG9JejVpYllMcTM1VXZBV1F1MFpXc3cKLS0tIEkvZXhJbmR6em03blREU0RndDF6
                Zmt5Q0NpQ0FFNGJ1NXhXckdOSzZkNEUKG4bcPx2CP4ivJrEYXUQzRU0jDldT0GGk
                brXLkCwyrbHL6030jxO8A/6IlI1iY2lqxqQuoUX/Gab95Wm0ZnsPuHw=
                -----END AGE ENCRYPTED FILE-----
              recipient: age1adp8wmz3akxx4ru9pfrclm0rp062xjx06yg8ga25sc6t5yy8eaasmcste5
          hc_vault: []
        - age: []
          hc_vault: []
          pgp:
            - created_at: "2026-12-29T18:10:36Z"
              enc: |-
                -----BEGIN PGP MESSAGE-----

                hF4Dm+zax8GlGHgSAQdAwdXksUb4chPWXLHVCyGriKaaxVeQEamxo2miQPbSJ2cw
                afH12Tmio9eNeiVqgiYQ9oDJN/qsz3qaZVdKmu/P1VZM9ifNa9EFLZrxxow8fv1a
                0l8Bda2AhE5KcO7AuR2espZWRhSnLQLkxd4lfrqB29kM6iA1CmMQyiTCHzlwBXj4
                nmY1bJd7ZKRV0wZHeMX79h6k5Mh8mKlN2bAYc1tl+zPQrUQv6q2n5KXAAe3mArg2
                jA==
                =r+J0
                -----END PGP MESSAGE-----
              fp: 3734D3ED433F42C7A4F495945C4C3BC159402651
    lastmodified: "2026-12-29T18:10:36Z"
    mac: ENC[AES256_GCM,data:J6tNxZLXqy7IlCqkGmWgSTUbvFF+nIXYv2nJZ+QQY23eO6a45ytx0YBzhsRFouWMhMDIadlAGrSD9aWh0uZadexTDOJMDlexMxC7CNblkmIdChKN8CMhSLx6y/M+U+82vCd08aCpXzYEE24FXy+bfByYQg3O9vXoBWRmQaDiO30=,iv:n+gxL3WmPNmFdyXU8kl/ZmkbcLdUHDGKo3DwE0GAfQk=,tag:qQi4bxTpznbuRtIyjvurXg==,type:str]
    shamir_threshold: 2
    unencrypted_suffix: _unencrypted
    version: 3.13.1
