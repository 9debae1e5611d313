apiVersion: v1
kind: Secret
metadata:
    name: db
stringData:
    password: ENC[AES256_GCM,data:5K6iypLO/ISmBKXvMS3i,iv:583Fmvt914nv0X30DSB09jRXVXFHKbaqz1n+2+BsV8g=,tag:Xc3xhuqSjv5mMdEL2AwkrQ==,type:str]
sops:
    encrypted_regex: ^(data|stringData)$
    lastmodified: "2026-12-29T18:10:36Z"
    mac: ENC[AES256_GCM,data:e8oDEOwC4XWYK0byGys2/XhiUIvqQAd3ZqnSwQFhdKrRPmX1wqRUIsiLz0x4xjlhXzlxjv3H24HqM1pzcbnyp+QDPOvY7IMAATYfk3VD10DGyuqonWKjl6pmbE9Mpga8cdM1ULv+kgaVeMjGbHZZOEUL15n/Gk1s8i/4vNqdJHw=,iv:AlR7bytxIjBB/qzZEHdaDv3QSmMRbytsOwBJwtw9F18=,tag:5vn5g/m7ZKsXdI2vES7lFw==,type:str]
    pgp:
        - created_at: "2026-12-29T18:10:36Z"
          enc: |-
            -----BEGIN PGP MESSAGE-----

            hF4Dm+zax8GlGHgSAQdAIX3n7aPcW9bUL80J+H9Vn88Sabvh2wFctUrQI7z2518w
            dmhXBVv6U6cBeXJ1Z5ujyUkctz+BEo338lEXfNWdcP+vWckX6FjxuNZm5Nub1XLj
            0l4Bgj6a6+d4Xnvpl2TiIKs14olf2rszEtEuaSQPisBNRFJiyMqfsWVVX42sI8nL
            ciFMdiYhJHmZ7x2EXvc45N88jQecK4MazpQffvb/KZNV1iRfEkLUGu3/8Z8/PPjp
            =1NYM
            -----END PGP MESSAGE-----
          fp: 3734D3ED433F42C7A4F495945C4C3BC159402651
    version: 3.13.1
