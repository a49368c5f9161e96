<?xml version="1.0" encoding="UTF-8"?>
<!-- Cyclone DDS sends over UDP even within one machine, so its socket buffers must hold several raw radar frames.
     It gets as much of this as net.core.rmem_max allows. -->
<CycloneDDS xmlns="https://cdds.io/config">
  <Domain Id="any">
    <Internal>
      <SocketReceiveBufferSize max="64MiB"/>
    </Internal>
  </Domain>
</CycloneDDS>
