apiVersion: ENC[AES256_GCM,data:WlQ=,iv:kCBOL1zh7NNf3pTSCCND4OgcABmv8i6jyRh8mcYEPF8=,tag:i8C0UMafueiGFY/pjyQMFQ==,type:str]
kind: ENC[AES256_GCM,data:ceL4Pckv,iv:irx9rkx/fams4AbfCNrhgUrckfmmCNm9q3Qxad8ycU4=,tag:oAQljQcbHpiQ5xzddRrlWA==,type:str]
metadata:
    name: ENC[AES256_GCM,data:sMo=,iv:Begnpt8kOuxcjNS9J2mvgJibF332wtDuLtP+COMhjVs=,tag:4xZljb4wNUmNyMtzbgqFIw==,type:str]
stringData:
    password: ENC[AES256_GCM,data:xbQ2eAafKRyXOWXuwtIF,iv:LHgcOm4gHJ1XU1qUPUu2QBQDF+truFSfnp0LKoGxF5M=,tag:038ks8sHY1OW3EuYrr/VeQ==,type:str]
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBzMlBuSVBPMllHUndkZ1Rv
            UGFqSWlBQXRZT0wrempuOEJxNnhWTlVxc1ZZClZxVkk1dkJ3andtSlI4NU9FVDRx
            ckpQUE4yU3FXYlNES2ltQzVZNTN2RncKLS0tIE13dXFJdXFTY2s2ak1nSFp6TTV2
            QzVkVDMrSmVWeWhZbzZ1L0ZJNzZaY00KT2ngZQUd9PW7F33YhSPeD2JTskED7enT
            l0qEf9Vp+U7llt/YE1RoO8hOtEhEdbHf/Uwu1byuY9wCP1BtwwPxNg==
            -----END AGE ENCRYPTED FILE-----
          recipient: age1adp8wmz3akxx4ru9pfrclm0rp062xjx06yg8ga25sc6t5yy8eaasmcste5
    lastmodified: "2026-12-29T18:10:37Z"
    mac: ENC[AES256_GCM,data:j3REu4XDXGDdwmwCCbddZ3W8lVqu+r4Z/SDnef3talH9nfr3u9noyjoXl73XSfHP2I9jcbhKrtaUlhFhzFzHkvNjWNp5FpAh5NZ7K0BGgtxhCGRv4xVGgnvXcOkAL8VodbQoR5WWC27n0zGolVHyGy6OYY+t3Hg0x/OAxY1xfhM=,iv:Zh7AeY4RDXyaI03DvF3Dl3bvkZLu7zXFDAXS1LGm66Q=,tag:vWU6puYm5L8rMZB8EBBzag==,type:str]
    unencrypted_suffix: _unencrypted
    version: 3.13.1
---
#ENC[AES256_GCM,data:xbdQVp6/wCIinT0=,iv:o3+aMybX+txC+B2MTlvTNz+Q0+SUcOx+TfAR56uWiqs=,tag:CUqDBXjUtV3xCIBIaYPPSQ==,type:comment]
apiVersion: ENC[AES256_GCM,data:d9Q=,iv:bT6rT8O/M2fZvlTUFIF+5nQD3aTqpQa482Ah5DKjeIQ=,tag:qZuBSl7NPAk1Nh4JKW0GqQ==,type:str]
kind: ENC[AES256_GCM,data:KZ/isxXq7af/,iv:dUYlR7Q4pqgjnyrRFXCYpttYF9BeEf+m8lHqcqvyNS0=,tag:mDVdHL31fNrrrCy3ja6/xQ==,type:str]
metadata:
    name: ENC[AES256_GCM,data:BISy85k2FpA=,iv:SaWUfSNzyLI+lFkIzvDP9rE2WZ9bGQMx9ngQL5gZfQ0=,tag:4W25TKy78HzCheQOzuq6Zw==,type:str]
data:
    enabled: ENC[AES256_GCM,data:8fok,iv:AsI9VGf9LWb9OOLqdiiSwA3ta39cABd9tAtPTZuErio=,tag:uTUlXdPEFnM/JLGTQHuKkA==,type:str]
    port: ENC[AES256_GCM,data:vIDZMg==,iv:cSQgkC9EtVypwTlIaikIJaMKe/+52NoglZCJ4ErbdU8=,tag:eFg0Bubw7S1AFn+y+t5UDA==,type:str]
immutable: ENC[AES256_GCM,data:UwK0EA==,iv:L4deP8lOl29Frz1SETUgCJh7LIEiMdyp558yT54GHxI=,tag:CuC3wOIVkMe3e+6vIV5BXA==,type:bool]
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBzMlBuSVBPMllHUndkZ1Rv
            UGFqSWlBQXRZT0wrempuOEJxNnhWTlVxc1ZZClZxVkk1dkJ3andtSlI4NU9FVDRx
            ckpQUE4yU3FXYlNES2ltQzVZNTN2RncKLS0tIE13dXFJdXFTY2s2ak1nSFp6TTV2
            QzVkVDMrSmVWeWhZbzZ1L0ZJNzZaY00KT2ngZQUd9PW7F33YhSPeD2JTskED7enT
            l0qEf9Vp+U7llt/YE1RoO8hOtEhEdbHf/Uwu1byuY9wCP1BtwwPxNg==
            -----END AGE ENCRYPTED FILE-----
          recipient: age1adp8wmz3akxx4ru9pfrclm0rp062xjx06yg8ga25sc6t5yy8eaasmcste5
    lastmodified: "2026-12-29T18:10:37Z"
    mac: ENC[AES256_GCM,data:j3REu4XDXGDdwmwCCbddZ3W8lVqu+r4Z/SDnef3talH9nfr3u9noyjoXl73XSfHP2I9jcbhKrtaUlhFhzFzHkvNjWNp5FpAh5NZ7K0BGgtxhCGRv4xVGgnvXcOkAL8VodbQoR5WWC27n0zGolVHyGy6OYY+t3Hg0x/OAxY1xfhM=,iv:Zh7AeY4RDXyaI03DvF3Dl3bvkZLu7zXFDAXS1LGm66Q=,tag:vWU6puYm5L8rMZB8EBBzag==,type:str]
    unencrypted_suffix: _unencrypted
    version: 3.13.1
