"""The words and symbols that a read may use. A function is listed only if it changes nothing, waits for nothing,
and reads no file and no table that the statement does not name. It must also be built into PostgreSQL 15, or into both
MySQL and MariaDB, since its name would otherwise be free for a function that writes."""


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


SYMBOLS = words("( ) [ ] , . : :: + - * / % ^ = == <> != < > <= >= <=> ~ ! & | || && << >> =>")
# Built-in operators between two values, whose exact meaning does not matter here.
OPERATORS = words("-> ->> #> #>> #- @> <@ ? ?| ?& @? @@ ~* !~ !~* ~~ ~~* !~~ !~~* ^@ # <-> &< &> -|- <<= >>=")

# These take keywords among their arguments, as in EXTRACT(year FROM day).
SPECIAL_SYNTAX = words("""
    cast char convert extract group_concat json_table json_value match mid normalize overlay position string_agg substr
    substring trim
""")

_EVERYWHERE = words("""
    abs acos asin atan atan2 avg cast ceil ceiling coalesce concat concat_ws cos count cume_dist date degrees dense_rank
    exp first_value floor format json_object lag last_value lead length ln log log10 lower ltrim max min mod nth_value
    ntile nullif octet_length percent_rank pi pow power radians rank replace round row_number rtrim sign sin sqrt substr
    substring sum tan trim upper
""")
FUNCTIONS = {
    "postgres": _EVERYWHERE
    | words("""
        array_agg bit_and bit_or bit_xor bool_and bool_or corr covar_pop covar_samp every mode percentile_cont
        percentile_disc range_agg regr_avgx regr_avgy regr_count regr_intercept regr_r2 regr_slope regr_sxx regr_sxy
        regr_syy stddev stddev_pop stddev_samp string_agg var_pop var_samp variance

        acosd acosh asind asinh atan2d atand atanh cbrt cosd cosh cot div factorial gcd greatest lcm least min_scale
        num_nonnulls num_nulls random scale sind sinh tand tanh trim_scale trunc width_bucket

        ascii bit_count bit_length btrim char_length character_length chr convert_from convert_to decode encode
        gen_random_uuid get_bit get_byte initcap left like lpad md5 normalize overlay position quote_ident quote_literal
        quote_nullable regexp_count regexp_instr regexp_like regexp_match regexp_matches regexp_replace
        regexp_split_to_array regexp_split_to_table regexp_substr repeat reverse right rpad sha224 sha256 sha384 sha512
        split_part starts_with string_to_array string_to_table strpos to_ascii to_char to_hex to_number translate

        age clock_timestamp date_bin date_part date_trunc extract isfinite justify_days justify_hours justify_interval
        make_date make_interval make_time make_timestamp make_timestamptz now statement_timestamp timeofday timezone
        to_date to_timestamp transaction_timestamp

        array_append array_cat array_dims array_fill array_length array_lower array_ndims array_position array_positions
        array_prepend array_remove array_replace array_to_string array_upper cardinality generate_series
        generate_subscripts trim_array unnest

        daterange int4range int8range isempty lower_inc lower_inf numrange range_merge tsrange tstzrange upper_inc
        upper_inf enum_first enum_last enum_range abbrev broadcast family host masklen netmask network

        array_to_json json_agg json_array_elements json_array_elements_text json_array_length
        json_build_array json_build_object json_each json_each_text json_extract_path json_extract_path_text
        json_object_agg json_object_keys json_populate_record json_populate_recordset json_strip_nulls json_to_record
        json_to_recordset json_typeof jsonb_agg jsonb_array_elements jsonb_array_elements_text
        jsonb_array_length jsonb_build_array jsonb_build_object jsonb_each jsonb_each_text jsonb_exists
        jsonb_extract_path jsonb_extract_path_text jsonb_insert jsonb_object jsonb_object_agg jsonb_object_keys
        jsonb_path_exists jsonb_path_match jsonb_path_query jsonb_path_query_array jsonb_path_query_first
        jsonb_populate_record jsonb_populate_recordset jsonb_pretty jsonb_set jsonb_strip_nulls jsonb_to_record
        jsonb_to_recordset jsonb_typeof row_to_json to_json to_jsonb

        phraseto_tsquery plainto_tsquery setweight to_tsquery to_tsvector ts_headline ts_rank ts_rank_cd
        websearch_to_tsquery

        col_description current_database current_schema current_schemas format_type obj_description pg_column_size
        pg_database_size pg_get_constraintdef pg_get_expr pg_get_indexdef pg_get_userbyid pg_get_viewdef pg_indexes_size
        pg_relation_size pg_size_pretty pg_table_is_visible pg_table_size pg_total_relation_size pg_typeof to_regclass
        version
    """),
    "mysql": _EVERYWHERE
    | words("""
        bit_and bit_or bit_xor group_concat std stddev stddev_pop stddev_samp var_pop var_samp variance

        bit_count conv convert cot crc32 greatest if ifnull isnull least log2 rand truncate

        ascii bin bit_length char char_length character_length elt field find_in_set from_base64 hex inet_aton inet_ntoa
        instr lcase left locate lpad md5 mid oct ord position quote regexp_instr regexp_replace
        regexp_substr repeat reverse right rpad sha1 sha2 soundex space strcmp substring_index to_base64 ucase unhex
        uuid

        adddate addtime convert_tz curdate curtime date_add date_format date_sub datediff day dayname dayofmonth
        dayofweek dayofyear extract from_days from_unixtime hour last_day makedate maketime microsecond minute month
        monthname now period_add period_diff quarter sec_to_time second str_to_date subdate subtime sysdate time
        time_format time_to_sec timediff timestamp timestampadd timestampdiff to_days to_seconds unix_timestamp utc_date
        utc_time utc_timestamp week weekday weekofyear year yearweek

        json_array json_array_append json_array_insert json_arrayagg json_contains json_contains_path json_depth
        json_extract json_insert json_keys json_length json_merge_patch json_merge_preserve json_objectagg json_overlaps
        json_pretty json_quote json_remove json_replace json_search json_set json_table json_type json_unquote
        json_valid json_value

        current_user database schema user version
    """),
    "sqlite": _EVERYWHERE
    | words("""
        group_concat string_agg total acosh asinh atanh cosh log2 random sinh tanh trunc

        char glob hex ifnull iif instr like likelihood likely printf quote randomblob soundex sqlite_version typeof
        unhex unicode unlikely zeroblob bm25 highlight snippet

        datetime julianday strftime time timediff unixepoch

        json json_array json_array_length json_extract json_group_array json_group_object json_insert json_patch
        json_pretty json_quote json_remove json_replace json_set json_type json_valid jsonb jsonb_extract
    """),
}
# These are at home in a write, and only there.
WRITING_FUNCTIONS = {
    "postgres": words("currval lastval nextval"),
    "mysql": words("last_insert_id"),
    "sqlite": words("changes last_insert_rowid"),
}
# These give another value each time, so a condition with one picks other rows each time.
VOLATILE = words("clock_timestamp gen_random_uuid rand random randomblob sysdate timeofday uuid")

# Each pragma is also a table, and reading `pragma_optimize` writes.
SQLITE_PRAGMAS = words("foreign_key_list index_info index_list index_xinfo table_info table_list table_xinfo")
SQLITE_TABLE_FUNCTIONS = words("generate_series json_each json_tree") | {f"pragma_{name}" for name in SQLITE_PRAGMAS}

# A cast to any other type may run a function of the database's owner.
POSTGRES_TYPES = words("""
    bigint bit bool boolean bpchar bytea char character cidr date daterange dec decimal double float float4 float8 inet
    int int2 int4 int4range int8 int8range integer interval json jsonb jsonpath macaddr money name numeric numrange oid
    point real regclass regconfig regnamespace regtype smallint text time timestamp timestamptz timetz tsquery tsrange
    tstzrange tsvector uuid varbit varchar xml
""")

# Keywords that come before a bracket, and that no function can be named.
_RESERVED = words("""
    all and as between case distinct else except exists from group having in intersect limit not on or select then union
    using values when where
""")
RESERVED = {
    "postgres": _RESERVED
    | words("""
        any array current_time current_timestamp for grouping lateral localtime localtimestamp offset returning row some
        time timestamp to
    """),
    "mysql": _RESERVED
    | words("""
        binary by current_date current_time current_timestamp div for index interval join key like match regexp rlike
        row xor
    """),
    "sqlite": _RESERVED | words("is join returning set"),
}
# Keywords that come before a bracket, but that a function could be named too. Each follows a value or one of these.
UNRESERVED: dict[str, dict[str, tuple[str, ...]]] = {
    "postgres": {
        **dict.fromkeys(words("bernoulli filter join over overlaps repeatable set system varying"), ()),
        "by": ("group",),
        "conflict": ("on",),
        "cube": ("by", ","),
        "ilike": ("not",),
        "insert": ("then",),
        "materialized": ("as", "not"),
        "rollup": ("by", ","),
        "sets": ("grouping",),
        "zone": ("time",),
    },
    "mysql": {"against": (), "columns": (), "over": ()},
    "sqlite": {
        "by": ("group",),
        "conflict": ("on",),
        "filter": (),
        "materialized": ("as", "not"),
        "offset": (),
        "over": (),
    },
}
# sqlglot takes these for names where it does not know the syntax, and then misses what they bring in.
NEVER_NAMES = words("from into join select table union where")
# With a space before its bracket, one of these names means a stored function.
MYSQL_SPACE_SENSITIVE = words("""
    adddate bit_and bit_or bit_xor cast count cume_dist curdate curtime date_add date_sub dense_rank extract first_value
    group_concat json_arrayagg json_objectagg lag last_value lead max mid min now nth_value ntile percent_rank position
    rank std stddev stddev_pop stddev_samp subdate substr substring sum sysdate trim var_pop var_samp variance
""")
