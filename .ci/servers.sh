# PostgreSQL, SeaweedFS, Azurite and Mailpit on loopback, for the ignored tests in tests/product. Those start
# OpenSSH's server themselves. `run` sources this and sets $tools.

postgres_program() { compgen -G "/usr/lib/postgresql/*/bin/$1" | tail -n 1; }

install_from_debian() {
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" >/dev/null
}

install_from_npm() {
    npm install --silent --no-audit --no-fund --no-update-notifier --ignore-scripts --prefix "$tools/$1" "$2"
}

install_servers() {
    postgres_program initdb >/dev/null || install_from_debian postgresql
    command -v gpg >/dev/null || install_from_debian gnupg
    if [ ! -x /usr/sbin/sshd ]; then
        # Debian would otherwise start it, on every interface.
        mkdir -p /etc/ssh && touch /etc/ssh/sshd_not_to_be_run
        install_from_debian openssh-server
    fi
    compgen -G "/usr/lib/*/libnss_wrapper.so" >/dev/null || install_from_debian libnss-wrapper
    [ "$(id -u)" != 0 ] || mkdir -p /run/sshd
    if [ ! -x "$tools/servers/bin/weed" ] || [ ! -x "$tools/servers/bin/mailpit" ]; then
        micromamba create -y -q -p "$tools/servers" -c conda-forge seaweedfs mailpit
    fi
    [ -x "$tools/duckdb/bin/duckdb" ] || micromamba create -y -q -p "$tools/duckdb" -c conda-forge libduckdb duckdb-cli
    [ -x "$tools/azurite/node_modules/.bin/azurite-blob" ] || install_from_npm azurite azurite@3.35.0
}

# PostgreSQL refuses to run as root.
as_database_owner() {
    if [ "$(id -u)" = 0 ]; then (cd / && runuser -u postgres -- "$@"); else "$@"; fi
}

await() {
    for _ in $(seq 240); do
        "$@" >/dev/null 2>&1 && return
        sleep 0.5
    done
    tail -n 20 "$state"/*.log
    echo "never succeeded: $1" >&2
    return 1
}

make_certificates() {
    local new_key=(req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2)
    openssl "${new_key[@]}" -subj /CN=test-authority -keyout "$state/ca.key" -out "$state/ca.pem"
    openssl "${new_key[@]}" -subj /CN=localhost -keyout "$state/server.key" -out "$state/server.pem" \
        -CA "$state/ca.pem" -CAkey "$state/ca.key" \
        -addext subjectAltName=DNS:localhost -addext basicConstraints=critical,CA:FALSE
    openssl "${new_key[@]}" -subj /CN=certified -keyout "$state/client.key" -out "$state/client.pem" \
        -CA "$state/ca.pem" -CAkey "$state/ca.key" -addext basicConstraints=critical,CA:FALSE
}

start_postgres() {
    echo "$SEMDRIFT_TEST_PASSWORD" >"$state/password"
    [ "$(id -u)" != 0 ] || chown -R postgres "$state"
    as_database_owner "$(postgres_program initdb)" -D "$state/postgres" -U semdrift --no-sync -E UTF8 --locale=C \
        --auth=scram-sha-256 --pwfile="$state/password" >"$state/initdb.log"
    as_database_owner sed -i '1i hostssl all certified 127.0.0.1/32 cert' "$state/postgres/pg_hba.conf"
    as_database_owner "$(postgres_program pg_ctl)" -D "$state/postgres" -l "$state/postgres.log" -s -w start -o \
        "-h 127.0.0.1 -p $SEMDRIFT_TEST_POSTGRES_PORT -k $state -c fsync=off -c ssl=on \
         -c ssl_cert_file=$state/server.pem -c ssl_key_file=$state/server.key -c ssl_ca_file=$state/ca.pem \
         -c shared_preload_libraries=pg_stat_statements \
         -c logging_collector=on -c log_destination=csvlog -c log_filename=server.log"
}

start_s3() {
    mkdir "$state/s3"
    cat >"$state/s3.json" <<JSON
{"identities": [{"name": "semdrift", "actions": ["Admin", "Read", "Write", "List"],
  "credentials": [{"accessKey": "semdrift", "secretKey": "$SEMDRIFT_TEST_PASSWORD"}]}]}
JSON
    "$tools/servers/bin/weed" server -dir="$state/s3" -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false \
        -master.port=19333 -volume.port=19334 -filer.port=19335 -master.volumeSizeLimitMB=64 -volume.minFreeSpace=0 \
        -s3 -s3.port="$SEMDRIFT_TEST_S3_PORT" -s3.port.iceberg=0 -s3.config="$state/s3.json" >"$state/s3.log" 2>&1 &
    server_ids+=($!)
    await curl --noproxy '*' -sf -X PUT --aws-sigv4 aws:amz:us-east-1:s3 --user "semdrift:$SEMDRIFT_TEST_PASSWORD" \
        -H "x-amz-content-sha256: UNSIGNED-PAYLOAD" "http://127.0.0.1:$SEMDRIFT_TEST_S3_PORT/exports"
}

# The signature allows everything in the account, and needs no client library.
start_azure() {
    local key signed signature
    key="$(printf %s "$SEMDRIFT_TEST_PASSWORD" | base64)"
    signed="$(printf '%s\n' semdrift rwdlac b sco "" 2100-01-01 "" "" 2019-12-12 |
        openssl dgst -sha256 -hmac "$SEMDRIFT_TEST_PASSWORD" -binary | base64 | sed 's/+/%2B/g; s|/|%2F|g; s/=/%3D/g')"
    signature="sv=2019-12-12&ss=b&srt=sco&sp=rwdlac&se=2100-01-01&sig=$signed"
    export SEMDRIFT_TEST_AZURE_ENDPOINT=http://127.0.0.1:19337/semdrift SEMDRIFT_TEST_AZURE_KEY="$key" \
        SEMDRIFT_TEST_AZURE_SIGNATURE="$signature"
    (cd "$state" && AZURITE_ACCOUNTS="semdrift:$key" exec "$tools/azurite/node_modules/.bin/azurite-blob" \
        --blobHost 127.0.0.1 --blobPort 19337 --inMemoryPersistence --disableTelemetry --skipApiVersionCheck) \
        >"$state/azure.log" 2>&1 &
    server_ids+=($!)
    await curl --noproxy '*' -sf -X PUT -H "Content-Length: 0" "$SEMDRIFT_TEST_AZURE_ENDPOINT/exports?restype=container&$signature"
}

start_mail() {
    echo "semdrift:$SEMDRIFT_TEST_PASSWORD" >"$state/mail-users"
    "$tools/servers/bin/mailpit" --disable-version-check --smtp-disable-rdns --database "$state/mail.db" \
        --listen "127.0.0.1:$SEMDRIFT_TEST_INBOX_PORT" --smtp "127.0.0.1:$SEMDRIFT_TEST_SMTP_PORT" \
        --smtp-tls-cert "$state/server.pem" --smtp-tls-key "$state/server.key" --smtp-require-starttls \
        --smtp-auth-file "$state/mail-users" >"$state/mail.log" 2>&1 &
    server_ids+=($!)
    await curl --noproxy '*' -sf "http://127.0.0.1:$SEMDRIFT_TEST_INBOX_PORT/readyz"
}

start_servers() {
    state="$(mktemp -d)"
    server_ids=()
    trap stop_servers EXIT
    SEMDRIFT_TEST_PASSWORD="$(openssl rand -hex 12)"
    export SEMDRIFT_TEST_PASSWORD SEMDRIFT_TEST_CA="$state/ca.pem" SEMDRIFT_TEST_POSTGRES_PORT=19330 \
        SEMDRIFT_TEST_SMTP_PORT=19331 SEMDRIFT_TEST_INBOX_PORT=19332 SEMDRIFT_TEST_S3_PORT=19336 \
        SEMDRIFT_TEST_FOLDER="$state" SEMDRIFT_TEST_DBT="$tools/dbt/bin/dbt" \
        SEMDRIFT_TEST_DRIVERS="$tools/python" SEMDRIFT_TEST_DUCKDB="$tools/duckdb"
    make_certificates 2>"$state/openssl.log"
    start_postgres
    start_mail
    start_s3
    start_azure
}

stop_servers() {
    trap - EXIT
    as_database_owner "$(postgres_program pg_ctl)" -D "$state/postgres" -s -m immediate stop || true
    kill -KILL "${server_ids[@]}" 2>/dev/null || true
    wait "${server_ids[@]}" 2>/dev/null || true
    rm -rf "$state"
}
