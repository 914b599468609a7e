-- A database that release 0.1.0 wrote, as text. README.md says how. Never edit it.
PRAGMA journal_mode = wal;
PRAGMA application_id = 1214534253;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE cards (
  run_id INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
  device TEXT NOT NULL,
  record TEXT NOT NULL,
  PRIMARY KEY (run_id, device)
);
INSERT INTO "cards" VALUES(10,'gpu:0','{"verdict":"pass","simulated":false,"synthetic":false,"uuid":"GPU-a0a0a0a0-a0a0-a0a0-a0a0-a0a0a0a0a0a0","model":"Stand-in 8.0","host":"node1","device":"gpu:0","bus_id":"0000:1A:00.0","serial":"stand-in-0","vbios":"stand-in","driver":"stand-in, CUDA 13.0","multiprocessors":2,"memory_gib":1,"power_limit_watts":10,"default_power_limit_watts":10,"level":"burn","started_at":"2026-12-26T17:04:29Z","seconds":0.7287670150003578,"load_start":0.17188251400011723,"load_end":0.6873424180002985,"checks":{"identity":{"status":"pass","figure":null,"unit":null,"ceiling":null,"source":null,"detail":"CUDA and NVML agree on its UUID"},"presence":{"status":"pass","figure":null,"unit":null,"ceiling":null,"source":null,"detail":"it answered NVML from start to end"},"other_processes":{"status":"pass","figure":0,"unit":null,"ceiling":0,"source":null,"detail":"0 before, 0 after"},"ecc_uncorrected":{"status":"pass","figure":0,"unit":null,"ceiling":0,"source":null,"detail":"0 before, 0 after"},"ecc_corrected":{"status":"pass","figure":0,"unit":null,"ceiling":0,"source":"Headroom''s default","detail":"3 before, 3 after"},"remapped_rows":{"status":"pass","figure":0,"unit":null,"ceiling":0,"source":null,"detail":"0 before, 0 after"},"xid":{"status":"pass","figure":0,"unit":null,"ceiling":0,"source":null,"detail":"none during the run"},"pcie_width":{"status":"pass","figure":4,"unit":"lanes","floor":4,"source":"the most that NVML gives for this card and slot","detail":"x4 under load"},"pcie_generation":{"status":"pass","figure":1,"unit":null,"floor":1,"source":"the most that NVML gives for this card and slot","detail":"the highest seen"},"pcie_replays":{"status":"pass","figure":0,"unit":"a minute","ceiling":8,"source":"Headroom''s default","detail":"7 before, 7 after"},"nvlink":{"status":"not-applicable","figure":null,"unit":null,"floor":null,"source":null,"detail":"it needs two cards"},"memory":{"status":"pass","figure":0,"unit":"wrong","ceiling":0,"source":null,"detail":"40 passes over 0.0858 MiB, 90% of free memory"},"gemm_answers":{"status":"pass","figure":0,"unit":"wrong","ceiling":0,"source":null,"detail":"48 entries, some from every tile, against float64"},"ops":{"status":"pass","figure":0,"unit":"failed","ceiling":0,"source":null,"detail":"2 results right and 0 refused, over 1 op"},"device_copy":{"status":"pass","figure":9.999999883139028,"unit":"GB/s","floor":0.1,"source":"profile.ini:2","detail":"verified copies of 0.25 MiB; reads and writes both count"},"host_to_device":{"status":"pass","figure":1.0000000025247573,"unit":"GB/s","floor":0.1,"source":"profile.ini:2","detail":"verified copies of 0.25 MiB from pinned memory"},"device_to_host":{"status":"pass","figure":1.0000000025247573,"unit":"GB/s","floor":0.1,"source":"profile.ini:2","detail":"verified copies of 0.25 MiB to pinned memory"},"peer_copy":{"status":"not-applicable","figure":null,"unit":"GB/s","floor":null,"source":null,"detail":"it needs two cards"},"gemm_f16":{"status":"pass","figure":0.10000000060774711,"unit":"TFLOP/s","floor":0.075,"source":"profile.ini:3","detail":"cuBLAS, 128 by 128 by 128"},"gemm_bf16":{"status":"pass","figure":0.10000000060774711,"unit":"TFLOP/s","floor":0.075,"source":"profile.ini:3","detail":"cuBLAS, 128 by 128 by 128"},"gemm_f32":{"status":"pass","figure":0.10000000060774711,"unit":"TFLOP/s","floor":0.075,"source":"profile.ini:3","detail":"cuBLAS, 128 by 128 by 128"},"multiprocessors":{"status":"pass","figure":0,"unit":"wrong","ceiling":0,"source":null,"detail":"13 rounds on 2 of 2 multiprocessors"},"repeated_gemm":{"status":"pass","figure":0,"unit":"wrong","ceiling":0,"source":null,"detail":"271 products, each compared with the first bit for bit"},"sustained_gemm":{"status":"pass","figure":0.10000000060774711,"unit":"TFLOP/s","floor":0.075,"source":"profile.ini:3","detail":"f16, over the second half of 0.5 s"},"steadiness":{"status":"pass","figure":100,"unit":"%","floor":80,"source":"Headroom''s default","detail":"the slowest tenth of the load ran at 0.1 TFLOP/s, and the fastest at 0.1"},"throttling":{"status":"pass","figure":0,"unit":"%","ceiling":1,"source":"Headroom''s default","detail":"0 of 50 samples under load"},"temperature":{"status":"pass","figure":50,"unit":"°C","ceiling":90,"source":"the card''s slowdown threshold","detail":"50 before, 50 after"}},"traces":{"tflops":[[0.177,0.1],[0.185,0.1],[0.198,0.1],[0.216,0.1],[0.253,0.1],[0.285,0.1],[0.345,0.1],[0.403,0.1],[0.462,0.1],[0.524,0.1],[0.577,0.1],[0.624,0.1],[0.678,0.1]],"mhz":[[0.017,200],[0.027,200],[0.037,200],[0.048,200],[0.058,200],[0.068,200],[0.078,200],[0.088,200],[0.098,200],[0.108,200],[0.119,200],[0.129,200],[0.139,200],[0.149,200],[0.159,200],[0.169,200],[0.179,200],[0.189,200],[0.199,200],[0.210,200],[0.220,200],[0.230,200],[0.240,200],[0.250,200],[0.260,200],[0.270,200],[0.281,200],[0.291,200],[0.301,200],[0.311,200],[0.321,200],[0.331,200],[0.341,200],[0.351,200],[0.362,200],[0.372,200],[0.382,200],[0.392,200],[0.402,200],[0.412,200],[0.423,200],[0.433,200],[0.443,200],[0.453,200],[0.463,200],[0.473,200],[0.483,200],[0.493,200],[0.503,200],[0.514,200],[0.524,200],[0.534,200],[0.544,200],[0.554,200],[0.564,200],[0.574,200],[0.585,200],[0.595,200],[0.605,200],[0.615,200],[0.625,200],[0.635,200],[0.646,200],[0.657,200],[0.668,200],[0.678,200],[0.688,200],[0.699,200],[0.709,200],[0.719,200]],"celsius":[[0.017,50],[0.027,50],[0.037,50],[0.048,50],[0.058,50],[0.068,50],[0.078,50],[0.088,50],[0.098,50],[0.108,50],[0.119,50],[0.129,50],[0.139,50],[0.149,50],[0.159,50],[0.169,50],[0.179,50],[0.189,50],[0.199,50],[0.210,50],[0.220,50],[0.230,50],[0.240,50],[0.250,50],[0.260,50],[0.270,50],[0.281,50],[0.291,50],[0.301,50],[0.311,50],[0.321,50],[0.331,50],[0.341,50],[0.351,50],[0.362,50],[0.372,50],[0.382,50],[0.392,50],[0.402,50],[0.412,50],[0.423,50],[0.433,50],[0.443,50],[0.453,50],[0.463,50],[0.473,50],[0.483,50],[0.493,50],[0.503,50],[0.514,50],[0.524,50],[0.534,50],[0.544,50],[0.554,50],[0.564,50],[0.574,50],[0.585,50],[0.595,50],[0.605,50],[0.615,50],[0.625,50],[0.635,50],[0.646,50],[0.657,50],[0.668,50],[0.678,50],[0.688,50],[0.699,50],[0.709,50],[0.719,50]],"watts":[[0.017,9],[0.027,9],[0.037,9],[0.048,9],[0.058,9],[0.068,9],[0.078,9],[0.088,9],[0.098,9],[0.108,9],[0.119,9],[0.129,9],[0.139,9],[0.149,9],[0.159,9],[0.169,9],[0.179,9],[0.189,9],[0.199,9],[0.210,9],[0.220,9],[0.230,9],[0.240,9],[0.250,9],[0.260,9],[0.270,9],[0.281,9],[0.291,9],[0.301,9],[0.311,9],[0.321,9],[0.331,9],[0.341,9],[0.351,9],[0.362,9],[0.372,9],[0.382,9],[0.392,9],[0.402,9],[0.412,9],[0.423,9],[0.433,9],[0.443,9],[0.453,9],[0.463,9],[0.473,9],[0.483,9],[0.493,9],[0.503,9],[0.514,9],[0.524,9],[0.534,9],[0.544,9],[0.554,9],[0.564,9],[0.574,9],[0.585,9],[0.595,9],[0.605,9],[0.615,9],[0.625,9],[0.635,9],[0.646,9],[0.657,9],[0.668,9],[0.678,9],[0.688,9],[0.699,9],[0.709,9],[0.719,9]],"throttled":[[0.017,0],[0.027,0],[0.037,0],[0.048,0],[0.058,0],[0.068,0],[0.078,0],[0.088,0],[0.098,0],[0.108,0],[0.119,0],[0.129,0],[0.139,0],[0.149,0],[0.159,0],[0.169,0],[0.179,0],[0.189,0],[0.199,0],[0.210,0],[0.220,0],[0.230,0],[0.240,0],[0.250,0],[0.260,0],[0.270,0],[0.281,0],[0.291,0],[0.301,0],[0.311,0],[0.321,0],[0.331,0],[0.341,0],[0.351,0],[0.362,0],[0.372,0],[0.382,0],[0.392,0],[0.402,0],[0.412,0],[0.423,0],[0.433,0],[0.443,0],[0.453,0],[0.463,0],[0.473,0],[0.483,0],[0.493,0],[0.503,0],[0.514,0],[0.524,0],[0.534,0],[0.544,0],[0.554,0],[0.564,0],[0.574,0],[0.585,0],[0.595,0],[0.605,0],[0.615,0],[0.625,0],[0.635,0],[0.646,0],[0.657,0],[0.668,0],[0.678,0],[0.688,0],[0.699,0],[0.709,0],[0.719,0]]}}');
CREATE TABLE cases (
  id   INTEGER PRIMARY KEY,
  op   TEXT NOT NULL,
  key  TEXT NOT NULL,
  name TEXT NOT NULL,
  axes TEXT NOT NULL -- a JSON object
);
INSERT INTO "cases" VALUES(1,'prefill','op=prefill head_dim=100 q_heads=1 q_len=16','prefill f16 b1 h1/1 d100 q16 kv16 causal','{"op":"prefill","dtype":"f16","batch":1,"ragged":false,"tp":1,"inputs":"normal","layout":"packed","seed":0,"head_dim":100,"q_heads":1,"kv_heads":1,"v_dim":100,"q_len":16,"kv_len":16,"causal":true,"window":0,"softcap":0,"alibi":false,"sinks":false,"scale":0.1}');
INSERT INTO "cases" VALUES(2,'prefill','op=prefill q_heads=1 q_len=16','prefill f16 b1 h1/1 d64 q16 kv16 causal','{"op":"prefill","dtype":"f16","batch":1,"ragged":false,"tp":1,"inputs":"normal","layout":"packed","seed":0,"head_dim":64,"q_heads":1,"kv_heads":1,"v_dim":64,"q_len":16,"kv_len":16,"causal":true,"window":0,"softcap":0,"alibi":false,"sinks":false,"scale":0.125}');
INSERT INTO "cases" VALUES(3,'ssm_step','op=ssm_step','ssm_step f16 b1 h4/1 d64 n64','{"op":"ssm_step","dtype":"f16","batch":1,"ragged":false,"tp":1,"inputs":"normal","layout":"packed","seed":0,"head_dim":64,"heads":4,"groups":1,"state_dim":64,"z":false,"d_skip":true,"dt_bias":true,"dt_softplus":true}');
INSERT INTO "cases" VALUES(4,'decode','op=decode kv_len=20 q_heads=2','decode f16 b1 h2/2 d64 q1 kv20 causal','{"op":"decode","dtype":"f16","batch":1,"ragged":false,"tp":1,"inputs":"normal","layout":"packed","seed":0,"head_dim":64,"q_heads":2,"kv_heads":2,"v_dim":64,"q_len":1,"kv_len":20,"causal":true,"window":0,"softcap":0,"alibi":false,"sinks":false,"scale":0.125,"page_size":16,"kv_dtype":"f16","splits":0,"pool_pages":2}');
INSERT INTO "cases" VALUES(5,'','copy/64','copy/64','{}');
INSERT INTO "cases" VALUES(6,'prefill','op=prefill head_dim=100 q_len=16','prefill f16 b1 h4/4 d100 q16 kv16 causal','{"op":"prefill","dtype":"f16","batch":1,"ragged":false,"tp":1,"inputs":"normal","layout":"packed","seed":0,"head_dim":100,"q_heads":4,"kv_heads":4,"v_dim":100,"q_len":16,"kv_len":16,"causal":true,"window":0,"softcap":0,"alibi":false,"sinks":false,"scale":0.1}');
CREATE TABLE details (
  id                      INTEGER PRIMARY KEY,
  run_id                  INTEGER NOT NULL,
  position                INTEGER NOT NULL,
  series_id               INTEGER NOT NULL,
  case_id                 INTEGER NOT NULL REFERENCES cases,
  seed                    INTEGER NOT NULL,
  kernel_hash             TEXT,
  fault                   TEXT,
  reason                  TEXT,
  error_over_tolerance    REAL,
  flops                   REAL,
  bytes                   REAL,
  kv_heads_per_rank       INTEGER,
  kv_cache_bytes_per_rank INTEGER,
  shared_limit            INTEGER,
  tile                    TEXT,
  occupancy               REAL,
  occupancy_bound         TEXT,
  speedup                 REAL,
  roofline_share          REAL,
  peak_tflops             REAL,
  peak_gbps               REAL,
  clock_mhz               INTEGER,
  dropped_samples         INTEGER,
  throttle_reasons        INTEGER,
  reproducer              TEXT,
  samples_us              TEXT, -- a JSON array
  UNIQUE (run_id, position, series_id),
  FOREIGN KEY (run_id, position, series_id) REFERENCES figures ON DELETE CASCADE
);
INSERT INTO "details" VALUES(1,1,1,1,1,0,NULL,NULL,'head_dim is 100; it must be a multiple of 8',NULL,54400.0,12864.0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'headroom run op=prefill head_dim=100 q_heads=1 q_len=16 --device sim:8.0 --kernel prefill_mma',NULL);
INSERT INTO "details" VALUES(2,1,0,2,2,0,'d3aa71824c691ec4',NULL,NULL,2.01702686074665293869e-01,34816.0,8256.0,NULL,NULL,166912,'128x64, d64, 4 warps',0.125,'registers',NULL,NULL,NULL,NULL,NULL,NULL,NULL,'headroom run op=prefill q_heads=1 q_len=16 --device sim:8.0 --kernel prefill_mma',NULL);
INSERT INTO "details" VALUES(3,1,3,3,3,0,'baa99a9f17036f39',NULL,NULL,2.56366149582701874365e-01,65536.0,132360.0,NULL,NULL,166912,'64x64, 128 threads',0.5,'registers',NULL,NULL,NULL,NULL,NULL,NULL,NULL,'headroom run op=ssm_step --device sim:8.0 --kernel ssm_step',NULL);
INSERT INTO "details" VALUES(4,1,2,4,4,0,'9558ff4ef61fb625',NULL,NULL,2.10794829278564771479e-01,10240.0,10760.0,2,16384,166912,'16x128, d64, 4 warps, stages 2, splits 1',0.125,'shared memory',NULL,NULL,NULL,NULL,NULL,NULL,NULL,'headroom run op=decode kv_len=20 q_heads=2 --device sim:8.0 --kernel decode_mma',NULL);
INSERT INTO "details" VALUES(5,2,1,1,1,0,NULL,NULL,'head_dim is 100; it must be a multiple of 8',NULL,54400.0,12864.0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'headroom run op=prefill head_dim=100 q_heads=1 q_len=16 --device sim:8.0 --kernel prefill_mma',NULL);
INSERT INTO "details" VALUES(6,2,2,4,4,0,'9558ff4ef61fb625',NULL,NULL,2.10794829278564771479e-01,10240.0,10760.0,2,16384,166912,'16x128, d64, 4 warps, stages 2, splits 1',0.125,'shared memory',NULL,NULL,NULL,NULL,NULL,NULL,NULL,'headroom run op=decode kv_len=20 q_heads=2 --device sim:8.0 --kernel decode_mma',NULL);
INSERT INTO "details" VALUES(7,2,3,3,3,0,'baa99a9f17036f39',NULL,NULL,2.56366149582701874365e-01,65536.0,132360.0,NULL,NULL,166912,'64x64, 128 threads',0.5,'registers',NULL,NULL,NULL,NULL,NULL,NULL,NULL,'headroom run op=ssm_step --device sim:8.0 --kernel ssm_step',NULL);
INSERT INTO "details" VALUES(8,2,0,2,2,0,'d3aa71824c691ec4',NULL,NULL,2.01702686074665293869e-01,34816.0,8256.0,NULL,NULL,166912,'128x64, d64, 4 warps',0.125,'registers',NULL,NULL,NULL,NULL,NULL,NULL,NULL,'headroom run op=prefill q_heads=1 q_len=16 --device sim:8.0 --kernel prefill_mma',NULL);
INSERT INTO "details" VALUES(9,3,1,1,1,0,NULL,NULL,'head_dim is 100; it must be a multiple of 8',NULL,54400.0,12864.0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'headroom run op=prefill head_dim=100 q_heads=1 q_len=16 --device sim:8.0 --kernel prefill_mma',NULL);
INSERT INTO "details" VALUES(10,3,0,5,2,0,'d3aa71824c691ec4',NULL,'out: expected 1.62585, actual 0 at channel 26 of the worst row: sequence 0, query 10, head 0; 745 times the tolerance',744.5101721516,34816.0,8256.0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'headroom run op=prefill q_heads=1 q_len=16 --device sim:8.0 --kernel zeros --plugin faulty.so',NULL);
INSERT INTO "details" VALUES(11,3,0,6,2,0,NULL,'crash','<a & "b">',NULL,34816.0,8256.0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'headroom run op=prefill q_heads=1 q_len=16 --device sim:8.0 --kernel fails --plugin faulty.so',NULL);
INSERT INTO "details" VALUES(12,3,0,2,2,0,'d3aa71824c691ec4',NULL,NULL,2.01702686074665293869e-01,34816.0,8256.0,NULL,NULL,166912,'128x64, d64, 4 warps',0.125,'registers',NULL,NULL,NULL,NULL,NULL,NULL,NULL,'headroom run op=prefill q_heads=1 q_len=16 --device sim:8.0 --kernel prefill_mma',NULL);
INSERT INTO "details" VALUES(13,4,1,7,3,0,'baa99a9f17036f39',NULL,NULL,2.56366149582701874365e-01,65536.0,132360.0,NULL,NULL,232448,'64x64, 128 threads',0.5,'registers',NULL,NULL,NULL,NULL,NULL,NULL,NULL,'headroom run op=ssm_step --device sim:9.0 --kernel ssm_step',NULL);
INSERT INTO "details" VALUES(14,4,0,8,2,0,'ecfc489aa6d409c4',NULL,NULL,2.01702686074665293869e-01,34816.0,8256.0,NULL,NULL,232448,'128x128, d64, 12 warps',0.1875,'registers',NULL,NULL,NULL,NULL,NULL,NULL,NULL,'headroom run op=prefill q_heads=1 q_len=16 --device sim:9.0 --kernel prefill_wgmma',NULL);
INSERT INTO "details" VALUES(15,4,0,9,2,0,'d3aa71824c691ec4',NULL,NULL,2.01702686074665293869e-01,34816.0,8256.0,NULL,NULL,232448,'128x64, d64, 4 warps',0.125,'registers',NULL,NULL,NULL,NULL,NULL,NULL,NULL,'headroom run op=prefill q_heads=1 q_len=16 --device sim:9.0 --kernel prefill_mma',NULL);
INSERT INTO "details" VALUES(16,5,0,10,2,0,'7e9aa5a063210371',NULL,NULL,2.01702686074665293869e-01,34816.0,8256.0,NULL,NULL,NULL,NULL,NULL,NULL,1.0,1.02348468312007209735e-01,1.0000000252621253638e-01,9.99999952502550826238e+00,1000,NULL,NULL,'headroom run op=prefill q_heads=1 q_len=16 --device gpu:0 --kernel cublas','[8.06656,8.06656,8.06656,8.06656,8.06656,8.06656,8.06656,8.06656,8.06656,8.06656]');
INSERT INTO "details" VALUES(17,5,0,11,2,0,'d3aa71824c691ec4',NULL,NULL,2.01702686074665293869e-01,34816.0,8256.0,NULL,NULL,166912,'128x64, d64, 4 warps',0.125,'registers',1.10425793448671760721e+00,1.13019108216096370034e-01,1.0000000252621253638e-01,9.99999952502550826238e+00,1000,NULL,NULL,'headroom run op=prefill q_heads=1 q_len=16 --device gpu:0 --kernel prefill_mma','[7.30496,7.30496,7.30496,7.30496,7.30496,7.30496,7.30496,7.30496,7.30496,7.30496]');
INSERT INTO "details" VALUES(18,6,0,10,2,0,'7e9aa5a063210371',NULL,NULL,2.01702686074665293869e-01,34816.0,8256.0,NULL,NULL,NULL,NULL,NULL,NULL,1.0,1.02348468312007209735e-01,1.0000000252621253638e-01,9.99999952502550826238e+00,1000,NULL,NULL,'headroom run op=prefill q_heads=1 q_len=16 --device gpu:0 --kernel cublas','[8.06656,8.06656,8.06656,8.06656,8.06656,8.06656,8.06656,8.06656,8.06656,8.06656]');
INSERT INTO "details" VALUES(19,6,0,11,2,0,'d3aa71824c691ec4',NULL,NULL,2.01702686074665293869e-01,34816.0,8256.0,NULL,NULL,166912,'128x64, d64, 4 warps',0.125,'registers',1.10425793448671760721e+00,1.13019108216096370034e-01,1.0000000252621253638e-01,9.99999952502550826238e+00,1000,NULL,NULL,'headroom run op=prefill q_heads=1 q_len=16 --device gpu:0 --kernel prefill_mma','[7.30496,7.30496,7.30496,7.30496,7.30496,7.30496,7.30496,7.30496,7.30496,7.30496]');
INSERT INTO "details" VALUES(20,7,0,10,2,0,'7e9aa5a063210371',NULL,NULL,2.01702686074665293869e-01,34816.0,8256.0,NULL,NULL,NULL,NULL,NULL,NULL,1.0,1.02348468312007209735e-01,1.0000000252621253638e-01,9.99999952502550826238e+00,1000,NULL,NULL,'headroom run op=prefill q_heads=1 q_len=16 --device gpu:0 --kernel cublas','[8.06656,8.06656,8.06656,8.06656,8.06656,8.06656,8.06656,8.06656,8.06656,8.06656]');
INSERT INTO "details" VALUES(21,7,0,11,2,0,'d3aa71824c691ec4',NULL,NULL,2.01702686074665293869e-01,34816.0,8256.0,NULL,NULL,166912,'128x64, d64, 4 warps',0.125,'registers',1.10425793448671760721e+00,1.13019108216096370034e-01,1.0000000252621253638e-01,9.99999952502550826238e+00,1000,NULL,NULL,'headroom run op=prefill q_heads=1 q_len=16 --device gpu:0 --kernel prefill_mma','[7.30496,7.30496,7.30496,7.30496,7.30496,7.30496,7.30496,7.30496,7.30496,7.30496]');
INSERT INTO "details" VALUES(22,8,0,10,2,0,'7e9aa5a063210371',NULL,NULL,2.01702686074665293869e-01,34816.0,8256.0,NULL,NULL,NULL,NULL,NULL,NULL,1.0,1.02348464278602446775e-01,3.33333341754041834192e-02,3.33333317500850290215e+00,1000,NULL,NULL,'headroom run op=prefill q_heads=1 q_len=16 --device gpu:0 --kernel cublas','[24.19968,24.19968,24.19968,24.19968,24.19968,24.19968,24.19968,24.19968,24.19968,24.19968]');
INSERT INTO "details" VALUES(23,8,0,11,2,0,'d3aa71824c691ec4',NULL,NULL,2.01702686074665293869e-01,34816.0,8256.0,NULL,NULL,166912,'128x64, d64, 4 warps',0.125,'registers',1.10425790592259565059e+00,1.13019100838683120291e-01,3.33333341754041834192e-02,3.33333317500850290215e+00,1000,NULL,NULL,'headroom run op=prefill q_heads=1 q_len=16 --device gpu:0 --kernel prefill_mma','[21.91488,21.91488,21.91488,21.91488,21.91488,21.91488,21.91488,21.91488,21.91488,21.91488]');
INSERT INTO "details" VALUES(24,9,0,10,2,0,'7e9aa5a063210371',NULL,NULL,2.01702686074665293869e-01,34816.0,8256.0,NULL,NULL,NULL,NULL,NULL,NULL,1.0,1.02348464278602446775e-01,3.33333341754041834192e-02,3.33333317500850290215e+00,1000,NULL,NULL,'headroom run op=prefill q_heads=1 q_len=16 --device gpu:0 --kernel cublas','[24.19968,24.19968,24.19968,24.19968,24.19968,24.19968,24.19968,24.19968,24.19968,24.19968]');
INSERT INTO "details" VALUES(25,9,0,11,2,0,'d3aa71824c691ec4',NULL,NULL,2.01702686074665293869e-01,34816.0,8256.0,NULL,NULL,166912,'128x64, d64, 4 warps',0.125,'registers',1.10425790592259565059e+00,1.13019100838683120291e-01,3.33333341754041834192e-02,3.33333317500850290215e+00,1000,NULL,NULL,'headroom run op=prefill q_heads=1 q_len=16 --device gpu:0 --kernel prefill_mma','[21.91488,21.91488,21.91488,21.91488,21.91488,21.91488,21.91488,21.91488,21.91488,21.91488]');
INSERT INTO "details" VALUES(26,10,0,10,2,0,'7e9aa5a063210371',NULL,NULL,2.01702686074665293869e-01,34816.0,8256.0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'headroom run op=prefill q_heads=1 q_len=16 --device gpu:0 --kernel cublas',NULL);
INSERT INTO "details" VALUES(27,10,0,11,2,0,'d3aa71824c691ec4',NULL,NULL,2.01702686074665293869e-01,34816.0,8256.0,NULL,NULL,166912,'128x64, d64, 4 warps',0.125,'registers',NULL,NULL,NULL,NULL,NULL,NULL,NULL,'headroom run op=prefill q_heads=1 q_len=16 --device gpu:0 --kernel prefill_mma',NULL);
INSERT INTO "details" VALUES(28,11,0,12,5,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'[12.5]');
INSERT INTO "details" VALUES(29,12,0,13,6,0,NULL,NULL,'head_dim is 100; it must be a multiple of 8',NULL,217600.0,51456.0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'headroom run op=prefill head_dim=100 q_len=16 --device sim:8.0 --kernel hangs --plugin faulty.so',NULL);
CREATE TABLE devices (
  id        INTEGER PRIMARY KEY,
  device    TEXT NOT NULL, -- 'gpu:0', 'sim:8.6'
  model     TEXT NOT NULL,
  uuid      TEXT NOT NULL,
  driver    TEXT NOT NULL,
  cc        INTEGER NOT NULL, -- 86 for 8.6; 0 for none
  simulated INTEGER NOT NULL,
  UNIQUE (uuid, model, device, driver, cc, simulated)
);
INSERT INTO "devices" VALUES(1,'sim:8.0','simulated 8.0','','',80,1);
INSERT INTO "devices" VALUES(2,'sim:9.0','simulated 9.0','','',90,1);
INSERT INTO "devices" VALUES(3,'gpu:0','Stand-in 8.0','GPU-a0a0a0a0-a0a0-a0a0-a0a0-a0a0a0a0a0a0','stand-in, CUDA 13.0',80,0);
INSERT INTO "devices" VALUES(4,'cpu','CPU','','',0,0);
CREATE TABLE figures (
  run_id                INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
  position              INTEGER NOT NULL, -- of the (case, device) pair in the run
  series_id             INTEGER NOT NULL REFERENCES series,
  device_id             INTEGER NOT NULL REFERENCES devices,
  status                TEXT NOT NULL,
  time_us               REAL, -- the median; only ever measured
  time_mode             TEXT,
  noise                 REAL, -- the samples' standard deviation over their mean
  shared_bytes          INTEGER,
  registers             INTEGER,
  spill_bytes           INTEGER,
  instructions          INTEGER,
  tensor_flops          INTEGER,
  wgmma_flops           INTEGER,
  global_read_sectors   INTEGER,
  global_write_sectors  INTEGER,
  shared_wavefronts     INTEGER,
  shared_bank_conflicts INTEGER,
  PRIMARY KEY (run_id, position, series_id)
) WITHOUT ROWID;
INSERT INTO "figures" VALUES(1,0,2,1,'pass',NULL,NULL,NULL,16384,255,0,3222,524288,0,272,66,256,0);
INSERT INTO "figures" VALUES(1,1,1,1,'unsupported',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "figures" VALUES(1,2,4,1,'pass',NULL,NULL,NULL,65536,168,0,8266,262144,0,402,10,1072,0);
INSERT INTO "figures" VALUES(1,3,3,1,'pass',NULL,NULL,NULL,2064,64,0,8016,0,0,2112,2064,552,0);
INSERT INTO "figures" VALUES(2,0,2,1,'pass',NULL,NULL,NULL,16384,255,0,3222,524288,0,272,66,256,0);
INSERT INTO "figures" VALUES(2,1,1,1,'unsupported',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "figures" VALUES(2,2,4,1,'pass',NULL,NULL,NULL,65536,168,0,8266,262144,0,402,10,1072,0);
INSERT INTO "figures" VALUES(2,3,3,1,'pass',NULL,NULL,NULL,2064,64,0,8016,0,0,2112,2064,552,0);
INSERT INTO "figures" VALUES(3,0,2,1,'pass',NULL,NULL,NULL,16384,255,0,3222,524288,0,272,66,256,0);
INSERT INTO "figures" VALUES(3,0,5,1,'wrong',NULL,NULL,NULL,NULL,NULL,NULL,3222,524288,0,272,66,256,0);
INSERT INTO "figures" VALUES(3,0,6,1,'fault',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "figures" VALUES(3,1,1,1,'unsupported',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "figures" VALUES(4,0,8,2,'pass',NULL,NULL,NULL,114944,168,0,5007,2097152,2097152,196,66,54,0);
INSERT INTO "figures" VALUES(4,0,9,2,'pass',NULL,NULL,NULL,16384,255,0,3222,524288,0,272,66,256,0);
INSERT INTO "figures" VALUES(4,1,7,2,'pass',NULL,NULL,NULL,2064,64,0,8016,0,0,2112,2064,552,0);
INSERT INTO "figures" VALUES(5,0,10,3,'pass',8.06655979156494140625e+00,'cold',0.0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "figures" VALUES(5,0,11,3,'pass',7.30495977401733398437e+00,'cold',0.0,16384,255,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "figures" VALUES(6,0,10,3,'pass',8.06655979156494140625e+00,'cold',0.0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "figures" VALUES(6,0,11,3,'pass',7.30495977401733398437e+00,'cold',0.0,16384,255,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "figures" VALUES(7,0,10,3,'pass',8.06655979156494140625e+00,'cold',0.0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "figures" VALUES(7,0,11,3,'pass',7.30495977401733398437e+00,'cold',0.0,16384,255,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "figures" VALUES(8,0,10,3,'pass',2.41996803283691406258e+01,'cold',0.0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "figures" VALUES(8,0,11,3,'pass',2.1914880752563476562e+01,'cold',0.0,16384,255,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "figures" VALUES(9,0,10,3,'pass',2.41996803283691406258e+01,'cold',0.0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "figures" VALUES(9,0,11,3,'pass',2.1914880752563476562e+01,'cold',0.0,16384,255,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "figures" VALUES(10,0,10,3,'pass',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "figures" VALUES(10,0,11,3,'pass',NULL,NULL,NULL,16384,255,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "figures" VALUES(11,0,12,4,'pass',12.5,'real',0.0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "figures" VALUES(12,0,13,1,'unsupported',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
CREATE TABLE run_devices (
  run_id    INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
  device_id INTEGER NOT NULL REFERENCES devices,
  PRIMARY KEY (run_id, device_id)
) WITHOUT ROWID;
INSERT INTO "run_devices" VALUES(1,1);
INSERT INTO "run_devices" VALUES(2,1);
INSERT INTO "run_devices" VALUES(3,1);
INSERT INTO "run_devices" VALUES(4,2);
INSERT INTO "run_devices" VALUES(5,3);
INSERT INTO "run_devices" VALUES(6,3);
INSERT INTO "run_devices" VALUES(7,3);
INSERT INTO "run_devices" VALUES(8,3);
INSERT INTO "run_devices" VALUES(9,3);
INSERT INTO "run_devices" VALUES(10,3);
INSERT INTO "run_devices" VALUES(11,4);
INSERT INTO "run_devices" VALUES(12,1);
CREATE TABLE runs (
  id          INTEGER PRIMARY KEY,  -- local to this database
  uid         TEXT NOT NULL UNIQUE, -- the same in every database that holds the run
  started_at  TEXT NOT NULL,        -- UTC, ISO 8601; runs are ordered by this, then by id
  finished_at TEXT,                 -- NULL while the run is incomplete
  label       TEXT,
  suite       TEXT,
  command     TEXT,
  source      TEXT NOT NULL,        -- 'run', or the layout that it was imported from
  commit_hash TEXT,
  dirty       INTEGER NOT NULL,
  host        TEXT,
  toolkit     TEXT,
  cases_hash  TEXT,
  shard_index INTEGER NOT NULL,
  shard_count INTEGER NOT NULL,
  pair_count  INTEGER NOT NULL      -- the (case, device) pairs that it set out to do
);
INSERT INTO "runs" VALUES(1,'269f2312dfb9645b81786f19b0d2a331','2026-12-26T17:04:28.783Z','2026-12-26T17:04:28.803Z','base','small','headroom run small.yaml --device sim:8.0 --label base','run','7ad7e62646f1a9123c6f6db6515a9f26f62f74b4',0,'node1','13.0','be9bc2ea47d804bb',1,1,4);
INSERT INTO "runs" VALUES(2,'96ef1e05dba231d17c0c73483273327b','2026-12-26T17:04:28.829Z','2026-12-26T17:04:28.848Z','same','small','headroom run small.yaml --device sim:8.0 --label same','run','468ccbfa48cf6913be2d8b0fb823eaa80d7a8355',0,'node1','13.0','be9bc2ea47d804bb',1,1,4);
INSERT INTO "runs" VALUES(3,'f6e771e2c4ec1acc0a12d9a403c9f93d','2026-12-26T17:04:28.947Z','2026-12-26T17:04:29.081Z','it''s "broken", é','small','headroom run small.yaml op=prefill --device sim:8.0 --plugin faulty.so --kernel prefill_mma,zeros,fails --label ''it''\''''s "broken", é''','run','2744b92dba16181af9dbe2c57bdeaab5cb15c50a',0,'node1','13.0','4f972f79168ca980',1,1,2);
INSERT INTO "runs" VALUES(4,'d9d33450a3c23c1448e657ded49583b6','2026-12-26T17:04:29.100Z','2026-12-26T17:04:29.135Z','shard','small','headroom run small.yaml --device sim:9.0 --shard 1/2 --label shard','run','2744b92dba16181af9dbe2c57bdeaab5cb15c50a',0,'node1','13.0','fbeee61442a11368',1,2,2);
INSERT INTO "runs" VALUES(5,'9a7a23213945cbdf01bf628940fca7d2','2026-12-26T17:04:29.153Z','2026-12-26T17:04:29.250Z','fast',NULL,'headroom run op=prefill q_heads=1 q_len=16 --min-time 1e-6 --label fast','run','2744b92dba16181af9dbe2c57bdeaab5cb15c50a',0,'node1','13.0','36edadb646f2bb87',1,1,1);
INSERT INTO "runs" VALUES(6,'6f0edf2b06a5ff982fa12c23e977c856','2026-12-26T17:04:29.270Z','2026-12-26T17:04:29.340Z','fast',NULL,'headroom run op=prefill q_heads=1 q_len=16 --min-time 1e-6 --label fast','run','2744b92dba16181af9dbe2c57bdeaab5cb15c50a',0,'node1','13.0','36edadb646f2bb87',1,1,1);
INSERT INTO "runs" VALUES(7,'2b35900fa8ea66cc5de72d86773bdffa','2026-12-26T17:04:29.359Z','2026-12-26T17:04:29.453Z','fast',NULL,'headroom run op=prefill q_heads=1 q_len=16 --min-time 1e-6 --label fast','run','2744b92dba16181af9dbe2c57bdeaab5cb15c50a',0,'node1','13.0','36edadb646f2bb87',1,1,1);
INSERT INTO "runs" VALUES(8,'46a309e1cd717374c88a5baeff2c5eae','2026-12-26T17:04:29.470Z','2026-12-26T17:04:29.540Z','slow',NULL,'headroom run op=prefill q_heads=1 q_len=16 --min-time 1e-6 --label slow','run','2744b92dba16181af9dbe2c57bdeaab5cb15c50a',0,'node1','13.0','36edadb646f2bb87',1,1,1);
INSERT INTO "runs" VALUES(9,'20639b0536e61bf7fa2747778dfe4f86','2026-12-26T17:04:29.562Z','2026-12-26T17:04:29.631Z','slow',NULL,'headroom run op=prefill q_heads=1 q_len=16 --min-time 1e-6 --label slow','run','2744b92dba16181af9dbe2c57bdeaab5cb15c50a',0,'node1','13.0','36edadb646f2bb87',1,1,1);
INSERT INTO "runs" VALUES(10,'dbb8fd5819c954c95e88ee90df1e5c23','2026-12-26T17:04:29.652Z','2026-12-26T17:04:30.372Z','card','qualify','headroom qualify --duration 0.5 --profile profile.ini --suite ops.yaml --label card','run','2744b92dba16181af9dbe2c57bdeaab5cb15c50a',0,'node1','13.0','qualify-616a94eb286afdf5',1,1,1);
INSERT INTO "runs" VALUES(11,'1ed01c303f790ad7','2026-12-26T17:04:30.390269Z','2026-12-26T17:04:30.390Z','foreign',NULL,'headroom import gbench.json --label foreign','google-benchmark','2744b92dba16181af9dbe2c57bdeaab5cb15c50a',0,'node1',NULL,'import-2f395e6a99c3818b',1,1,1);
INSERT INTO "runs" VALUES(12,'9587edb456d1f90d6fcc840dc6c9fbaa','2026-12-26T17:04:30.501Z',NULL,'unfinished',NULL,'headroom run op=prefill q_len=16 head_dim=100,64 -j1 --device sim:8.0 --plugin faulty.so --kernel hangs --label unfinished','run','2744b92dba16181af9dbe2c57bdeaab5cb15c50a',0,'node1','13.0','b5a3d94ff9b1338d',1,1,2);
CREATE TABLE series (
  id        INTEGER PRIMARY KEY,
  op        TEXT NOT NULL,
  key       TEXT NOT NULL,
  kernel    TEXT NOT NULL,
  model     TEXT NOT NULL,
  cc        INTEGER NOT NULL,
  simulated INTEGER NOT NULL,
  UNIQUE (key, op, kernel, model, cc, simulated)
);
INSERT INTO "series" VALUES(1,'prefill','op=prefill head_dim=100 q_heads=1 q_len=16','prefill_mma','simulated 8.0',80,1);
INSERT INTO "series" VALUES(2,'prefill','op=prefill q_heads=1 q_len=16','prefill_mma','simulated 8.0',80,1);
INSERT INTO "series" VALUES(3,'ssm_step','op=ssm_step','ssm_step','simulated 8.0',80,1);
INSERT INTO "series" VALUES(4,'decode','op=decode kv_len=20 q_heads=2','decode_mma','simulated 8.0',80,1);
INSERT INTO "series" VALUES(5,'prefill','op=prefill q_heads=1 q_len=16','zeros','simulated 8.0',80,1);
INSERT INTO "series" VALUES(6,'prefill','op=prefill q_heads=1 q_len=16','fails','simulated 8.0',80,1);
INSERT INTO "series" VALUES(7,'ssm_step','op=ssm_step','ssm_step','simulated 9.0',90,1);
INSERT INTO "series" VALUES(8,'prefill','op=prefill q_heads=1 q_len=16','prefill_wgmma','simulated 9.0',90,1);
INSERT INTO "series" VALUES(9,'prefill','op=prefill q_heads=1 q_len=16','prefill_mma','simulated 9.0',90,1);
INSERT INTO "series" VALUES(10,'prefill','op=prefill q_heads=1 q_len=16','cublas','Stand-in 8.0',80,0);
INSERT INTO "series" VALUES(11,'prefill','op=prefill q_heads=1 q_len=16','prefill_mma','Stand-in 8.0',80,0);
INSERT INTO "series" VALUES(12,'','copy/64','','CPU',0,0);
INSERT INTO "series" VALUES(13,'prefill','op=prefill head_dim=100 q_len=16','hangs','simulated 8.0',80,1);
CREATE INDEX runs_by_cases ON runs (cases_hash);
CREATE INDEX cases_by_key ON cases (key);
CREATE VIEW results AS
SELECT details.id AS result_id, figures.run_id, runs.started_at, runs.label, runs.commit_hash,
       runs.dirty, runs.host, runs.toolkit, figures.position, figures.series_id,
       cases.op, cases.name, cases.key, cases.axes, seed, series.kernel, kernel_hash,
       devices.device, devices.model, devices.uuid, devices.driver, devices.cc, devices.simulated,
       status, fault, reason, error_over_tolerance,
       shared_bytes, shared_limit, registers, spill_bytes, tile, occupancy, occupancy_bound,
       instructions, tensor_flops, wgmma_flops, global_read_sectors, global_write_sectors,
       shared_wavefronts, shared_bank_conflicts,
       time_us, time_mode, noise, flops / time_us / 1e6 AS tflops, bytes / time_us / 1e3 AS gbps,
       speedup, roofline_share, peak_tflops, peak_gbps, clock_mhz, dropped_samples,
       throttle_reasons, flops, bytes, kv_heads_per_rank, kv_cache_bytes_per_rank, reproducer,
       samples_us
FROM figures
JOIN details USING (run_id, position, series_id)
JOIN runs ON runs.id = figures.run_id
JOIN cases ON cases.id = details.case_id
JOIN series ON series.id = figures.series_id
JOIN devices ON devices.id = figures.device_id;
CREATE VIEW failures AS
SELECT run_id, started_at, label, commit_hash, name, kernel, device, model, status, fault, reason,
       reproducer
FROM results
WHERE status IN ('wrong', 'fault', 'timeout');
CREATE VIEW samples AS
SELECT result_id, run_id, name, kernel, device, sample.key AS sample, sample.value AS time_us
FROM results, json_each(results.samples_us) AS sample;
CREATE VIEW run_summaries AS
SELECT runs.id AS run_id, started_at, finished_at, label, suite, commit_hash, dirty, host,
       count(status) AS results,
       count(*) FILTER (WHERE status = 'pass') AS passed,
       count(*) FILTER (WHERE status IN ('wrong', 'fault', 'timeout')) AS failed,
       count(*) FILTER (WHERE status IN ('unsupported', 'not-built')) AS refused,
       count(*) FILTER (WHERE status = 'unchecked') AS unchecked,
       count(DISTINCT position) AS pairs_done, pair_count
FROM runs
LEFT JOIN figures ON figures.run_id = runs.id
GROUP BY runs.id;
CREATE VIEW card_checks AS
SELECT run_id, runs.started_at, label, device,
       json_extract(record, '$.host') AS host, json_extract(record, '$.uuid') AS uuid,
       json_extract(record, '$.model') AS model, json_extract(record, '$.level') AS level,
       json_extract(record, '$.simulated') AS simulated,
       json_extract(record, '$.synthetic') AS synthetic,
       json_extract(record, '$.verdict') AS verdict, item.key AS name,
       json_extract(item.value, '$.status') AS status,
       json_extract(item.value, '$.figure') AS figure, json_extract(item.value, '$.unit') AS unit,
       json_extract(item.value, '$.floor') AS floor,
       json_extract(item.value, '$.ceiling') AS ceiling,
       json_extract(item.value, '$.source') AS source, json_extract(item.value, '$.detail') AS detail
FROM cards
JOIN runs ON runs.id = cards.run_id
JOIN json_each(record, '$.checks') AS item;
COMMIT;
