apiVersion: isindir.github.com/v1alpha3
kind: SopsSecret
metadata:
    name: db
spec:
    secretTemplates:
        - name: ENC[AES256_GCM,data:62k=,iv:up2CCiQPWIBlXRSTodhSshiCb8L4MRmSNlZse7NuZYw=,tag:7hJvIMrSfg44pAp9YuRqww==,type:str]
          stringData:
            password: ENC[AES256_GCM,data:UB1y40l4tsdqeT8h3ATo,iv:j5N1cSnveh5KbDMkZGO1uqWmsUYIyxpqED5WS8Sa4HI=,tag:H4X6YCWs/CEhMzDDWd1EFw==,type:str]
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSB2UHFGSDZYQmVlN1k0OU55
            Y1ZleWtOSDVETSt3K3BBb1dMTjAvdllPUkRZClJkWEhSenpvZGFSa3JPam1wMXJQ
            ZHBldUYxcWRZclBOZE9iTnBYN0FnS2cKLS0tIE5UbDRCNGdzR2RYU2ZtZGRRWURh
            OXFmSDljSDhnMzAzUVB0cHFIS3NVU2MKVpNLyhGNvoNe/gtz7l13kD7terWMZsFT
            CzEXb5Q4FrJDjTjAs/ZYDpQ5yIL5nEoOb7xvOnjcr4uqwuaF5BUUkQ==
            -----END AGE ENCRYPTED FILE-----
          recipient: age1adp8wmz3akxx4ru9pfrclm0rp062xjx06yg8ga25sc6t5yy8eaasmcste5
    encrypted_suffix: Templates
    lastmodified: "2026-12-29T18:10:37Z"
    mac: ENC[AES256_GCM,data:tqNPSCBlvef2bGY9EHORyLa1IPMIzxsJa5ol2FTM9hOJCZ03yqZMzSvgFDEibI6dROsbO7VORyEwo75QLA619Q1kPJ5A30B0xoStdPSjfTVoAyOTvHApN2zI59meRtd2LoRrfFVDMjpedTShb8KaVLH5+iftkbcQYTEmKBWvjjk=,iv:eFM0SgXa2SLwl+Aonzm4gGBWxnogBXIiidFnSe8DRn0=,tag:9GhmL+xGcpyFpwdsN8uLYQ==,type:str]
    version: 3.13.1
