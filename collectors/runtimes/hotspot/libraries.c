/* A class does not say which jar it came from in a way that can be read from outside, so its package has to tell. */
#include "collectors/runtimes/hotspot/libraries.h"

#include "collectors/runtimes/symbol_scan.h"

#include <string.h>

/* clang-format off */
static const char *const library_packages[] = {
	/* The JDK, and other languages' standard libraries */
	"java.", "javax.", "jakarta.", "jdk.", "sun.", "com.sun.", "org.graalvm.", "org.w3c.", "org.xml.", "kotlin.",
	"kotlinx.", "scala.", "clojure.", "groovy.", "org.codehaus.", "org.jruby.",
	/* Servers and frameworks */
	"org.apache.", "org.eclipse.", "org.springframework.", "org.glassfish.", "org.jboss.", "org.wildfly.",
	"org.xnio.", "io.undertow.", "io.netty.", "io.vertx.", "io.quarkus.", "io.smallrye.", "io.micronaut.",
	"io.helidon.", "io.ktor.", "io.javalin.", "io.dropwizard.", "io.grpc.", "io.reactivex.", "reactor.", "akka.",
	"play.api.", "play.core.", "cats.", "zio.", "com.linecorp.armeria.", "com.twitter.finagle.", "org.thymeleaf.",
	"freemarker.", "graphql.",
	/* Clients and databases */
	"org.hibernate.", "org.jooq.", "org.jdbi.", "org.mybatis.", "org.postgresql.", "org.mariadb.", "org.h2.",
	"org.hsqldb.", "org.sqlite.", "com.mysql.", "oracle.jdbc.", "oracle.net.", "com.microsoft.sqlserver.",
	"com.mongodb.", "org.bson.", "com.datastax.", "com.zaxxer.hikari.", "com.mchange.", "io.r2dbc.", "io.lettuce.",
	"redis.clients.", "org.redisson.", "net.spy.memcached.", "com.rabbitmq.", "org.elasticsearch.client.",
	"co.elastic.", "okhttp3.", "okio.", "retrofit2.", "feign.", "software.amazon.", "com.amazonaws.", "com.azure.",
	"com.google.api.", "com.google.cloud.",
	/* Formats, logging, monitoring and utilities */
	"com.fasterxml.", "tools.jackson.", "org.json.", "org.yaml.", "com.google.gson.", "com.google.protobuf.",
	"com.google.common.", "com.google.inject.", "com.github.benmanes.caffeine.", "org.slf4j.", "ch.qos.logback.",
	"io.micrometer.", "io.prometheus.", "io.opentelemetry.", "com.codahale.metrics.", "datadog.", "com.newrelic.",
	"io.github.resilience4j.", "org.bouncycastle.", "org.joda.", "org.aspectj.", "org.objectweb.asm.",
	"net.bytebuddy.", "net.sf.cglib.", "javassist.", "com.lmax.disruptor.", "org.jctools.", NULL,
};

static const char *const jdk_files[] = {
	"libjvm.so", "libjli.so", "libjava.so", "libnio.so", "libnet.so", "libextnet.so", "libzip.so", "libjimage.so",
	"libverify.so", "libjsig.so", "libjsvml.so", "libsimdsort.so", "libmanagement.so", "libmanagement_ext.so",
	"libinstrument.so", "libsunec.so", "libsctp.so", "java",
};
/* clang-format on */

bool is_library_class(const char *class)
{
	/* These only pass a call on, and have no source. */
	if (strstr(class, "$$Lambda") || strstr(class, "CGLIB$$"))
		return true;
	return starts_with_any(class, library_packages) && !strstr(class, ".samples.") && !strstr(class, ".examples.");
}

bool is_jdk_file(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(jdk_files); i++)
		if (strcmp(name, jdk_files[i]) == 0)
			return true;
	return starts_with_any(name, (const char *const[]){"libnetty_", NULL});
}
