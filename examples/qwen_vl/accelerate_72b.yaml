# Shards the 72B model over the 8 GPUs of one machine. Its weights alone take about 145 GB in bf16.
#
#   accelerate launch --config_file accelerate_72b.yaml train.py --data RELEASE \
#       --model Qwen/Qwen2.5-VL-72B-Instruct --gradient_accumulation_steps 2
#
# 8 GPUs with 2 steps each make the recipe's 16 records per update.
compute_environment: LOCAL_MACHINE
distributed_type: FSDP
mixed_precision: bf16
num_machines: 1
num_processes: 8
fsdp_config:
  fsdp_version: 2
  fsdp_auto_wrap_policy: TRANSFORMER_BASED_WRAP
  fsdp_transformer_layer_cls_to_wrap: Qwen2_5_VLDecoderLayer,Qwen2_5_VLVisionBlock
  fsdp_reshard_after_forward: true
  fsdp_cpu_ram_efficient_loading: true
  fsdp_offload_params: false
  fsdp_state_dict_type: FULL_STATE_DICT
