/* The lists of commands, and the look-up in them. */
#include "collectors/protocols/words.h"

#include "formats/base/memory.h"

#include <ctype.h>

#define LONGEST_WORD 24

static const char *const lists[] = {
	[WORDS_HTTP] =
		"CONNECT COPY DELETE GET HEAD LOCK MKCALENDAR MKCOL MOVE OPTIONS PATCH POST PROPFIND PROPPATCH PURGE "
		"PUT QUERY REPORT SEARCH TRACE UNLOCK",
	[WORDS_MEMCACHED] =
		"CACHE_MEMLIMIT DECR DELETE FLUSH_ALL GAT GATS GET GETS INCR LRU LRU_CRAWLER MA MD ME MG MN MS QUIT "
		"SHUTDOWN SLABS STATS TOUCH VERBOSITY VERSION WATCH",
	[WORDS_MEMCACHED_STORAGE] = "ADD APPEND CAS PREPEND REPLACE SET",
	[WORDS_RESP] =
		"ACL APPEND ASKING AUTH BGREWRITEAOF BGSAVE BITCOUNT BITFIELD BITFIELD_RO BITOP BITPOS BLMOVE BLMPOP "
		"BLPOP BRPOP BRPOPLPUSH BZMPOP BZPOPMAX BZPOPMIN CLIENT CLUSTER COMMAND COMMANDLOG CONFIG COPY DBSIZE "
		"DEBUG DECR DECRBY DEL DELEX DELIFEQ DISCARD DUMP ECHO EVAL EVALSHA EVALSHA_RO EVAL_RO EXEC EXISTS "
		"EXPIRE EXPIREAT EXPIRETIME FAILOVER FCALL FCALL_RO FLUSHALL FLUSHDB FUNCTION GEOADD GEODIST GEOHASH "
		"GEOPOS GEORADIUS GEORADIUSBYMEMBER GEORADIUSBYMEMBER_RO GEORADIUS_RO GEOSEARCH GEOSEARCHSTORE GET "
		"GETBIT GETDEL GETEX GETRANGE GETSET HDEL HELLO HEXISTS HEXPIRE HEXPIREAT HEXPIRETIME HGET HGETALL "
		"HGETDEL HGETEX HINCRBY HINCRBYFLOAT HKEYS HLEN HMGET HMSET HPERSIST HPEXPIRE HPEXPIREAT HPEXPIRETIME "
		"HPTTL HRANDFIELD HSCAN HSET HSETEX HSETNX HSTRLEN HTTL HVALS INCR INCRBY INCRBYFLOAT INFO KEYS "
		"LASTSAVE LATENCY LCS LINDEX LINSERT LLEN LMOVE LMPOP LOLWUT LPOP LPOS LPUSH LPUSHX LRANGE LREM LSET "
		"LTRIM MEMORY MGET MIGRATE MODULE MONITOR MOVE MSET MSETEX MSETNX MULTI OBJECT PERSIST PEXPIRE "
		"PEXPIREAT PEXPIRETIME PFADD PFCOUNT PFDEBUG PFMERGE PFSELFTEST PING PSETEX PSUBSCRIBE PSYNC PTTL "
		"PUBLISH PUBSUB PUNSUBSCRIBE QUIT RANDOMKEY READONLY READWRITE RENAME RENAMENX REPLCONF REPLICAOF "
		"RESET RESTORE RESTORE-ASKING ROLE RPOP RPOPLPUSH RPUSH RPUSHX SADD SAVE SCAN SCARD SCRIPT SDIFF "
		"SDIFFSTORE SELECT SENTINEL SET SETBIT SETEX SETNX SETRANGE SHUTDOWN SINTER SINTERCARD SINTERSTORE "
		"SISMEMBER SLAVEOF SLOWLOG SMEMBERS SMISMEMBER SMOVE SORT SORT_RO SPOP SPUBLISH SRANDMEMBER SREM "
		"SSCAN SSUBSCRIBE STRLEN SUBSCRIBE SUBSTR SUNION SUNIONSTORE SUNSUBSCRIBE SWAPDB SYNC TIME TOUCH TTL "
		"TYPE UNLINK UNSUBSCRIBE UNWATCH VADD VCARD VDIM VEMB VGETATTR VINFO VLINKS VRANDMEMBER VREM VSETATTR "
		"VSIM WAIT WAITAOF WATCH XACK XACKDEL XADD XAUTOCLAIM XCLAIM XDEL XDELEX XGROUP XINFO XLEN XPENDING "
		"XRANGE XREAD XREADGROUP XREVRANGE XSETID XTRIM ZADD ZCARD ZCOUNT ZDIFF ZDIFFSTORE ZINCRBY ZINTER "
		"ZINTERCARD ZINTERSTORE ZLEXCOUNT ZMPOP ZMSCORE ZPOPMAX ZPOPMIN ZRANDMEMBER ZRANGE ZRANGEBYLEX "
		"ZRANGEBYSCORE ZRANGESTORE ZRANK ZREM ZREMRANGEBYLEX ZREMRANGEBYRANK ZREMRANGEBYSCORE ZREVRANGE "
		"ZREVRANGEBYLEX ZREVRANGEBYSCORE ZREVRANK ZSCAN ZSCORE ZUNION ZUNIONSTORE",
	[WORDS_RESP_MODULES] = "BF CF CMS FT GRAPH JSON TDIGEST TOPK TS",
	[WORDS_SQL] =
		"ABORT ALTER ANALYZE BACKUP BEGIN BINLOG CALL CHANGE CHECK CHECKPOINT CHECKSUM CLOSE CLUSTER COMMENT "
		"COMMIT COPY CREATE DEALLOCATE DECLARE DELETE DESC DESCRIBE DISCARD DO DROP END EXECUTE EXPLAIN FETCH "
		"FLUSH GRANT HANDLER HELP IDENTIFY_SYSTEM IMPORT INSERT INSTALL KILL LISTEN LOAD LOCK MERGE MOVE "
		"NOTIFY OPTIMIZE PREPARE PURGE REASSIGN REFRESH REINDEX RELEASE RENAME REPAIR REPLACE RESET REVOKE "
		"ROLLBACK SAVEPOINT SECURITY SELECT SET SHOW SHUTDOWN START START_REPLICATION STOP TABLE TRUNCATE "
		"UNINSTALL UNLISTEN UNLOCK UPDATE UPSERT USE VACUUM VALUES WITH XA",
};

void words_load(struct words *words)
{
	for (unsigned list = 0; list < ARRAY_SIZE(lists); list++) {
		for (struct span rest = {lists[list], strlen(lists[list])}; rest.length;) {
			struct span word = span_take(&rest, ' ');
			unsigned *member_of =
				map_get(&words->lists_by_word, word.text, word.length, sizeof *member_of, NULL);

			*member_of |= 1U << list;
		}
	}
}

const char *words_find(const struct words *words, enum word_list list, struct span word)
{
	char capitals[LONGEST_WORD];

	if (!word.length || word.length > LONGEST_WORD)
		return NULL;
	for (size_t i = 0; i < word.length; i++)
		capitals[i] = (char)toupper((unsigned char)word.text[i]);
	const unsigned *member_of = map_find(&words->lists_by_word, capitals, word.length);
	return member_of && *member_of & 1U << list ? map_key(member_of) : NULL;
}

static struct span after_comment(struct span text)
{
	/* MySQL runs what is in a comment that begins with '!', after an optional version. */
	if (span_begins(text, "/*!") || span_begins(text, "/*M!")) {
		span_take(&text, '!');
		while (text.length && isdigit((unsigned char)*text.text))
			text = span_after(text, 1);
		return text;
	}
	text = span_after(text, 2);
	const char *end = memmem(text.text, text.length, "*/", 2);
	return span_after(text, end ? (size_t)(end - text.text) + 2 : text.length);
}

const char *words_sql_verb(const struct words *words, struct span statement)
{
	size_t length = 0;

	while (statement.length) {
		if (isspace((unsigned char)*statement.text) || *statement.text == '(' || *statement.text == ';')
			statement = span_after(statement, 1);
		else if (span_begins(statement, "--") || span_begins(statement, "#"))
			span_take(&statement, '\n');
		else if (span_begins(statement, "/*"))
			statement = after_comment(statement);
		else
			break;
	}
	while (length < statement.length &&
	       (isalpha((unsigned char)statement.text[length]) || statement.text[length] == '_'))
		length++;
	return words_find(words, WORDS_SQL, (struct span){statement.text, length});
}

void words_clear(struct words *words)
{
	map_clear(&words->lists_by_word);
}
