<!-- Copy this to ClickHouse's users.d/. Anyone who may view a dashboard can send any SQL through
     Grafana's data source, so this user can only read jobvitals' tables. With readonly set to 2,
     the data source can still set its time limit. -->
<clickhouse>
    <profiles>
        <reader>
            <readonly>2</readonly>
            <max_execution_time>60</max_execution_time>
            <max_memory_usage>4000000000</max_memory_usage>
            <constraints>
                <max_memory_usage><readonly/></max_memory_usage>
            </constraints>
        </reader>
    </profiles>
    <users>
        <grafana>
            <password from_env="CLICKHOUSE_READER_PASSWORD"/>
            <networks><ip>::/0</ip></networks>
            <profile>reader</profile>
            <quota>default</quota>
            <grants>
                <query>GRANT SELECT ON jobvitals.*</query>
            </grants>
        </grafana>
    </users>
</clickhouse>
