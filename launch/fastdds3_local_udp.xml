<?xml version="1.0" encoding="UTF-8"?>
<!-- As fastdds_local_udp.xml, in the spelling of Fast DDS 3. -->
<profiles xmlns="http://www.eprosima.com">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>rtpose_udp</transport_id>
      <type>UDPv4</type>
      <sendBufferSize>67108864</sendBufferSize>
      <receiveBufferSize>67108864</receiveBufferSize>
      <maxInitialPeersRange>32</maxInitialPeersRange>
      <interfaceWhiteList>
        <address>127.0.0.1</address>
      </interfaceWhiteList>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="rtpose" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>rtpose_udp</transport_id>
      </userTransports>
      <useBuiltinTransports>false</useBuiltinTransports>
    </rtps>
  </participant>
  <data_writer profile_name="rtpose_writer" is_default_profile="true">
    <qos>
      <disable_heartbeat_piggyback>true</disable_heartbeat_piggyback>
    </qos>
    <times>
      <heartbeat_period>
        <sec>0</sec>
        <nanosec>50000000</nanosec>
      </heartbeat_period>
    </times>
  </data_writer>
</profiles>
