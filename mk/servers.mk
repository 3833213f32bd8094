# The servers that the system tests start on loopback, and their clients.

TEST_PACKAGES += mariadb-server-core
TEST_PACKAGES += libmariadb3
TEST_PACKAGES += memcached
TEST_PACKAGES += nginx
TEST_PACKAGES += openssl
TEST_PACKAGES += postgresql
TEST_PACKAGES += python3-psycopg2
TEST_PACKAGES += python3-pymysql
TEST_PACKAGES += redis-server
TEST_PACKAGES += redis-tools
