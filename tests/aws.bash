# Scripted answers of S3 and SQS, for the replayer. Load it after the servers.

# use_mock NAME: points the AWS variables at it, whether or not it is running.
use_mock() {
    AWS_ENDPOINT_URL=$(url_of "$1")
    export AWS_ENDPOINT_URL AWS_ACCESS_KEY_ID=testkey AWS_SECRET_ACCESS_KEY=testsecret
}

# response STATUS BODY [CLAIMED_LENGTH]
response() {
    printf 'HTTP/1.1 %s X\r\nConnection: close\r\nETag: "e"\r\nContent-Length: %d\r\n\r\n%s' \
        "$1" "${3:-${#2}}" "$2"
}

# complaint STATUS CODE [MESSAGE]
complaint() {
    response "$1" "<Error><Code>$2</Code><Message>${3:-no}</Message></Error>"
}

# listing KEY SIZE
listing() {
    response 200 "<ListBucketResult><IsTruncated>false</IsTruncated><Contents><Key>$1</Key>
        <Size>$2</Size><ETag>&quot;e&quot;</ETag></Contents></ListBucketResult>"
}
