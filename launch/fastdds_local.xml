<?xml version="1.0" encoding="UTF-8"?>
<!-- As fastdds.xml, but UDP listens on loopback alone. -->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>rtpose_shm</transport_id>
      <type>SHM</type>
      <maxMessageSize>33554432</maxMessageSize>
      <segment_size>134217728</segment_size>
    </transport_descriptor>
    <transport_descriptor>
      <transport_id>rtpose_udp</transport_id>
      <type>UDPv4</type>
      <maxInitialPeersRange>32</maxInitialPeersRange>
      <interfaceWhiteList>
        <address>127.0.0.1</address>
      </interfaceWhiteList>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="rtpose" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>rtpose_shm</transport_id>
        <transport_id>rtpose_udp</transport_id>
      </userTransports>
      <useBuiltinTransports>false</useBuiltinTransports>
    </rtps>
  </participant>
</profiles>
