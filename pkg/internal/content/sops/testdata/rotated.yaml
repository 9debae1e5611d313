password: ENC[AES256_GCM,data:ZMQOaHhrq6JXMBi3FOuN,iv:pHJe2OPrHJRZywaP6NPmXOKfnjBguJu+S38wy8Gz130=,tag:kbrXWipZAF6SD+8+uDYIPQ==,type:str]
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBvMEppYklZOUhtMzBzZVB1
            S0tTYk5CVUtDZ3ZqOWk0T1JYNVErSEI1ZzFRClJJbG10NENnNE9teE91eVBmUTNa
            cytkSjdqYjk1VmJkRzRadGpWek1TMlEKLS0tIHlxeEY1YkNmZkEyZDJuUktUVlRy
            SGZoQ2ZrbGNWR3dER240OU9FTTFXNHcKxH6VqBRBSmajMYpT+Ihu32giU/EA6Zdl
            /Xsbr+E013+U9EyNIYCE2M6MLVbuHv2kiTmtEUmjS3qnxinYPxeEhw==
            -----END AGE ENCRYPTED FILE-----
          recipient: age1adp8wmz3akxx4ru9pfrclm0rp062xjx06yg8ga25sc6t5yy8eaasmcste5
    lastmodified: "2026-12-29T18:10:37Z"
    mac: ENC[AES256_GCM,data:9pidDcKZORzLrALNtQ5WwUHocmLXSQoShcTGgpd/c0p/BAL9YcrkxAlwqkrOpbbLtaz7CN5QXzNCgq5mwS5lTC0b8R04k6+7K9pHIfg4CWruOBdqjqbxzME22P+3gHj9XN71A6j06m+v4Ce5wiSNC8QdrrQmbrjdyCJRzKbHeRk=,iv:T7QuaPCBSSjkOApYRNHg+dYq+gfIBjAWWP+tqoT3BKc=,tag:Ph7sBtS1+KM46KgbHeabJw==,type:str]
    unencrypted_suffix: _unencrypted
    version: 3.13.1
