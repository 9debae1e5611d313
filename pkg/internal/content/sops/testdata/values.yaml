password: ENC[AES256_GCM,data:6hQLelR85a87kyAtxokK,iv:hEtrTPSErlbzNH+U5TK5fQPe//v8TwZuOmWBc9kAAE0=,tag:U/3e/ccDGgVOPwhzSKv3cA==,type:str]
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSB1Mnp4eERVYWRlZ0ZoNE9o
            NU42bzdEbEl2WjErOUM3R3FwS0dHamI3L2tRCjdMekczaEdSVXpIR3N2L0dvVGpE
            SFJGd0pIMHRZanFhd2pJNmhCa3NkQWMKLS0tIGttbUJrS1hHSTVVWCtGTlI0ZDA4
            RjFDeUNWT0FYZDlrSHQ4Snc2bTkvd1UK8vN/QUnbbCR8297Tp5yDIbxyOr5N0L87
            Ta+f9dTyXhYXvqgJpTLJvIt/h9iyku9TepjjKCeeuWIcIDsLSoEfPA==
            -----END AGE ENCRYPTED FILE-----
          recipient: age1adp8wmz3akxx4ru9pfrclm0rp062xjx06yg8ga25sc6t5yy8eaasmcste5
    lastmodified: "2026-12-29T18:10:37Z"
    mac: ENC[AES256_GCM,data:4wvx7/iPD9XY75bPIWn9pF5YYSpPL8MJwlXCLnai+/Iew8fnD7MtrzgylTI7But0n8FAvQnc35H0jVXfy4XjstSeiE1oAUl4fp0HXrfmBDJgf85g36V6aOBTddJrVv63d9qTdpylf8No3NRnPCb8uElivEkKxQsK65KJPP5kq2k=,iv:Xt6sRmkDiczI1Lzl1VP7xRu9mqFvZox+aMTjaLDf6oY=,tag:odoqSF9ERwA4VeRBc66lLg==,type:str]
    unencrypted_suffix: _unencrypted
    version: 3.13.1
